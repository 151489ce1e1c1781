package dev.quorumlog.it.console;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.AcknowledgeRequest;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.AlterCopiesRequest;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.CopiesGrpc;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.CopyProgress;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.DescribeCopiesRequest;
import dev.quorumlog.v1.GroupConfigsGrpc;
import dev.quorumlog.v1.ListGivenUpRequest;
import dev.quorumlog.v1.MissedRange;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.QueuesGrpc;
import dev.quorumlog.v1.Receipt;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.ReportCopiesRequest;

/** Steps of {@link ConsoleIT}. Each sets its state up first, so that no refresh is waited for. */
record QueueAndMirrorViews(Cluster cluster, Browser browser) {
  private static final String GROUP = "workers";

  void leadsFromADeadLetterToItsRecord() {
    cluster.createTopic("jobs", 3, 3);
    cluster.createTopic("jobs-dead", 1, 3, "errors.deadletterqueue.group.enable=true");
    GroupConfigsGrpc.newBlockingStub(node().channel())
        .alterGroupSettings(
            AlterGroupSettingsRequest.newBuilder()
                .setGroup(GROUP)
                .putSet("errors.deadletterqueue.topic.name", "jobs-dead")
                .build());
    var jobs = ProduceRequest.newBuilder().setTopic("jobs").setPartition(2);
    jobs.addRecords(job("poison")).addRecords(job("waiting"));
    assertThat(node().log().produce(jobs.build()).getResultsList())
        .noneMatch(result -> result.hasRefusal());
    rejectTheFirstJob();

    open("/console/groups/" + GROUP);
    browser.await("dd", facts -> facts.startsWith("share").endsWith("1"));
    browser.await(
        "[aria-label='Dead letters'] td",
        cells -> cells.endsWith("jobs", "2", "0", "rejected", "1", "jobs-dead"));
    browser.photograph("queue");
    browser.press("jobs-dead");
    browser.await(".records td:nth-child(5)", values -> values.containsExactly("poison"));

    open("/console/groups/" + GROUP);
    browser.press("[aria-label='Dead letters'] a", "0");
    browser.await(
        ".records td:nth-child(5)", values -> values.containsExactly("poison", "waiting"));
    browser.press("Partitions");
    browser.await("td:last-child", ends -> ends.containsExactly("0", "0", "2"));
    browser.photograph("partitions");
    browser.press("2");
    browser.await("td:nth-child(5)", written -> written.containsExactly("2", "2", "2"));
  }

  /** The test plays the mirror, whose own tests show that it reports so. */
  void showsAMirrorsLagAndWhyItStopped() {
    var copies = CopiesGrpc.newBlockingStub(node().channel());
    var topic =
        NewTopic.newBuilder()
            .setName("mirrored")
            .setCopy(Copy.newBuilder().setSource("old-kafka:9092"));
    node().admin().createTopics(CreateTopicsRequest.newBuilder().addTopics(topic).build());
    CopiedTopic copied =
        Patience.await("the copy")
            .until(
                () -> copies.describeCopies(DescribeCopiesRequest.getDefaultInstance()),
                described -> described.getTopicsCount() == 1)
            .getTopics(0);

    open("/console/brokers");
    browser.await(
        "[aria-label^=Mirrors] td",
        cells ->
            cells.containsExactly(
                "mirrored",
                "mirror of old-kafka:9092",
                "copying",
                "unknown",
                "No mirror has reported lately."));

    var report =
        ReportCopiesRequest.newBuilder()
            .addTopics(
                copied.toBuilder().setProgress(CopyProgress.newBuilder().setLagOffsets(1234)))
            .build();
    copies.reportCopies(report);
    browser.refresh();
    browser.await(
        "[aria-label^=Mirrors] td",
        cells -> {
          // A report is forgotten with age, and by a new controller.
          copies.reportCopies(report);
          cells.endsWith("copying", "1,234", "");
        });

    var stopped = copied.toBuilder();
    stopped
        .getCopyBuilder()
        .setState(Copy.State.STOPPED)
        .setReason("The source's history has changed.")
        .addMissed(MissedRange.newBuilder().setFirstOffset(5).setLastOffset(9));
    copies.alterCopies(AlterCopiesRequest.newBuilder().addTopics(stopped).build());
    browser.refresh();
    browser.awaitText("[aria-label^=Mirrors] .bad", "stopped");
    browser.awaitText("[aria-label^=Mirrors] td", "The source's history has changed.");
    browser.awaitText("[aria-label^=Mirrors] small", "5\u20139 of partition 0");
    browser.photograph("mirrors");
  }

  private void rejectTheFirstJob() {
    var queues = QueuesGrpc.newBlockingStub(node().channel());
    var receive =
        ReceiveRequest.newBuilder()
            .setGroup(GROUP)
            .setMemberId("one")
            .addTopics("jobs")
            .setFromBeginning(true)
            .setLockId(1)
            .setMaxWaitMs(1000)
            .build();
    Receipt receipt =
        Patience.await("a job")
            .until(() -> queues.receive(receive), answer -> answer.getDeliveriesCount() == 1)
            .getDeliveries(0)
            .getReceipt();
    var rejection =
        Acknowledgement.newBuilder().setReceipt(receipt).setType(Acknowledgement.Type.REJECT);
    queues.acknowledge(
        AcknowledgeRequest.newBuilder()
            .setGroup(GROUP)
            .setMemberId("one")
            .addAcknowledgements(rejection)
            .setLeave(true)
            .build());
    var list = ListGivenUpRequest.newBuilder().setGroup(GROUP).setTopic("jobs").setPartition(2);
    Patience.await("the dead letter")
        .until(() -> queues.listGivenUp(list.build()).getRunsCount() == 1);
  }

  private static PlainRecord.Builder job(String value) {
    return PlainRecord.newBuilder().setValue(ByteString.copyFromUtf8(value));
  }

  private Node node() {
    return cluster.node(1);
  }

  private void open(String path) {
    browser.open("http://" + node().httpAddress() + path);
  }
}
