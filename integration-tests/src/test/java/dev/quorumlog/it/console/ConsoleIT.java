package dev.quorumlog.it.console;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.InitTransactionsRequest;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.TransactionalProducer;
import dev.quorumlog.v1.TransactionsGrpc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Each page's main job on an open cluster, whose brokers are killed on the way. */
@NeedsBrowser
class ConsoleIT {
  private static final String GROUP = "caf\u00e9 <img src=x onerror=alert(1)> <b>/1";
  private static final String ORDER =
      "customer-%d|{\"order\":%d,\"item\":\"%s\",\"account\":9007199254740993}";
  private static final List<String> ITEMS = List.of("tea", "rice", "olive oil", "salt", "lemons");

  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  private Cluster cluster;
  private Browser browser;

  @Test
  void anOperatorsDay() throws IOException {
    cluster =
        CLUSTERS.start(
            Cluster.brokers(3)
                // A producer that an earlier test left open may still be calling these ports.
                .set("auto.create.topics.enable", false)
                .set("offsets.topic.num.partitions", 1)
                .set("transaction.state.log.num.partitions", 1));
    try (Browser started = new Browser(cluster.spareAddress(), cluster.directory())) {
      browser = started.start();
      open("/");
      browser.awaitText(".notice.good", "All is well");
      createsATopicAndFindsARecord();
      importsAndExportsAtOffsetsAboveTwoToThe53();
      resetsAGroupAndAbortsWhatHoldsItBack();
      var rarer = new QueueAndMirrorViews(cluster, browser);
      rarer.leadsFromADeadLetterToItsRecord();
      rarer.showsAMirrorsLagAndWhyItStopped();
      showsAKilledBroker();
      overridesAndDownloadsWhatWasLost();
      deletesATopicOnlyByItsName();
      changesATopicsCopies();

      showsAMove();
      greysWhatAFrozenOrKilledBrokerLastSaid();
      assertThat(browser.errors()).isEmpty();
    }
  }

  private void createsATopicAndFindsARecord() {
    browser.press("Topics");
    browser.awaitText(".empty", "There is no topic yet");
    browser.press("Create a topic");
    browser.type("name", "orders");
    browser.awaitText(
        "dialog .notice", "survives the loss of any 1 disk. Writes go on with 1 broker down.");
    browser.photograph("create");
    browser.press("Create a topic");
    browser.await("h1", title -> title.containsExactly("orders"));
    cluster.awaitInSync("orders");
    browser.press("Refresh");
    browser.awaitText(".empty", "There is no record here");

    browser.press("Tail live");
    browser.press("Show");
    browser.awaitText(".status", "Live");
    produce(
        "orders",
        IntStream.range(0, 300)
            .mapToObj(
                n ->
                    ORDER.formatted(
                        n % 17, n, n == 7 ? "Cr\u00e8me <b>" : ITEMS.get(n * n % 7 % 5)))
            .collect(joining("\n")));
    browser.await(".records td:nth-child(2)", offsets -> offsets.hasSize(100).startsWith("299"));
    browser.photograph("records");

    open("/console/topics/orders");
    browser.await(
        ".records td:nth-child(2)", offsets -> offsets.hasSize(100).startsWith("299", "298"));
    browser.press("Older");
    browser.await(
        ".records td:nth-child(2)", offsets -> offsets.hasSize(200).endsWith("101", "100"));
    browser.type("search", "CRE\u0300ME\n");
    browser.awaitText(".status", "1 record found in 300 of 300 offsets");
    browser.refresh();
    browser.press("7");
    browser.awaitText("pre.json", "\"item\": \"Cr\u00e8me <b>\",\n  \"account\": 9007199254740993");
    browser.photograph("record");
    browser.press("dialog > .bar ~ .bar button", "Hex");
    browser.awaitText("pre.hex", "00000000  7b 22 6f 72");
    assertThat(browser.texts("main b")).isEmpty();
  }

  private void importsAndExportsAtOffsetsAboveTwoToThe53() throws IOException {
    long first = (1L << 53) + 1;
    cluster.createTopic("orders-old", 1, 3);
    cluster
        .leader("orders-old", 0)
        .admin()
        .restoreBatches(
            RestoreBatchesRequest.newBuilder()
                .setTopic("orders-old")
                .setStartOffset(first)
                .build());
    String line =
        "\"timestamp\":1772375400000,\"key_base64\":\"/w==\",\"value\":\"=1+1\",\"headers\":[{\"key\":\"h\",\"value\":null}]}";
    Path file =
        Files.writeString(cluster.directory().resolve("in.jsonl"), "\ufeff{" + line + "\r\n");
    open("/console/topics?filter=orders");
    browser.await("tbody a", names -> names.containsExactly("orders", "orders-old"));
    browser.await("td:nth-child(3)", records -> records.containsExactly("300", "0"));
    browser.photograph("topics");
    browser.press("Whole name");
    browser.await("tbody a", names -> names.containsExactly("orders"));

    open("/console/topics/orders-old");
    browser.press("Import");
    browser.type("file", file.toString());
    browser.press("Preview");
    browser.press("Import");
    browser.awaitText("dialog .notice", "Written: 1 record.");
    browser.press("Close");
    browser.await(".records td:nth-child(2)", offsets -> offsets.containsExactly("" + first));
    browser.press("Export");
    assertThat(browser.downloaded("orders-old.jsonl"))
        .containsExactly("{\"partition\":0,\"offset\":" + first + "," + line);
  }

  private void resetsAGroupAndAbortsWhatHoldsItBack() {
    cluster
        .cli()
        .run("consume", "orders", "--group", GROUP, "--from-beginning", "--max-messages", "10")
        .succeeded();
    browser.press("Groups");
    browser.type("filter", "CAFE\u0301 <");
    browser.await("td", cells -> cells.contains(GROUP, "orders", "290"));
    browser.photograph("groups");
    browser.press(GROUP);
    browser.refresh();
    browser.await("h1", title -> title.containsExactly(GROUP));
    assertThat(browser.texts("main img, main b")).isEmpty();

    browser.press("Reset offsets");
    browser.press("The end");
    browser.press("Preview");
    browser.awaitText("dialog .notice", "skip up to 290 records");
    browser.photograph("reset");
    browser.type("confirmation", GROUP + "\n");
    browser.await("dd", facts -> facts.endsWith("0", "0"));
    var asked = FetchOffsetsRequest.newBuilder().setGroup(GROUP).build();
    assertThat(cluster.node(1).groups().fetchOffsets(asked).getOffsets(0).getOffset())
        .isEqualTo(300);

    TransactionalProducer producer =
        TransactionsGrpc.newBlockingStub(cluster.node(1).channel())
            .initTransactions(
                InitTransactionsRequest.newBuilder()
                    .setProducer(TransactionalProducer.newBuilder().setTransactionalId("payer"))
                    .setTimeoutMs(600_000)
                    .build())
            .getProducer();
    cluster.node(1).log().produce(request("orders", "undecided").setTransaction(producer).build());
    browser.refresh();
    browser.await("td", cells -> cells.startsWith("payer", "orders/0"));
    browser.photograph("group");
    browser.press("Abort the transaction");
    browser.type("confirmation", "payer\n");
    browser.await("h2", titles -> titles.containsExactly("Partitions", "Members"));
    browser.await("dd", facts -> facts.endsWith("0", "0"));
  }

  private void showsAKilledBroker() {
    cluster.createTopic("ledger", "3:1:2");
    cluster.awaitWhole();
    browser.press("Brokers");
    browser.press("Safe to restart?");
    browser.awaitText("dialog .notice", "It is safe");
    browser.press("Close");
    browser.press("Rebalance");
    browser.await("dialog .notice", notices -> notices.hasSize(1));
    browser.press("Cancel");

    cluster.kill(2);
    browser.awaitText("td .bad", "down");
    browser.photograph("brokers");
    browser.press("Safe to restart?");
    browser.awaitText("dialog .notice", "It is not safe");
    browser.press("Close");
    browser.press("Overview");
    browser.awaitText(".findings .badge", "node down");
    browser.awaitText(".now", "Written 0 B/s");
    browser.photograph("overview");
    browser.press("Durability");
    browser.awaitText(".copies", "2 not in sync");
    browser.photograph("durability");
    cluster.start(2);
  }

  /** Broker 3 alone gets a record, and broker 1 is then made leader without it. */
  private void overridesAndDownloadsWhatWasLost() {
    cluster.createTopic("pair", "3:1", "min.insync.replicas=1");
    cluster.awaitWhole();
    cluster.kill(1);
    Patience.await("broker 3 is alone in sync")
        .until(
            () ->
                cluster
                    .describe("pair", cluster.node(3))
                    .getPartitions(0)
                    .getIsrList()
                    .equals(List.of(3)));
    produce("pair", "key|lost");
    cluster.kill(3);
    cluster.start(1);
    Patience.await("an override is possible")
        .ignoreExceptions()
        .until(
            () ->
                cluster
                    .node(1)
                    .admin()
                    .electUnclean(
                        ElectUncleanRequest.newBuilder().setTopic("pair").setDryRun(true).build()),
            planned -> planned.getElection().getLeader() == 1);

    open("/console/durability/pair?partition=0");
    browser.press("Override the election");
    browser.awaitText("dialog .notice", "Broker 1 leads from offset 0");
    browser.photograph("override");
    browser.type("confirmation", "pair\n");
    browser.awaitText("dialog .notice", "new records start at offset 0");
    browser.press("Close");
    cluster.start(3);
    browser.press("Download");
    assertThat(browser.downloaded("pair-0-lost-0.jsonl"))
        .singleElement()
        .asString()
        .contains("\"value\":\"lost\"");
    browser.photograph("partition");
  }

  private void deletesATopicOnlyByItsName() {
    cluster.awaitWhole();
    open("/console/topics/orders-old?tab=settings");
    browser.awaitText("td", "retention.ms");
    browser.photograph("settings");
    browser.press("Change retention.ms");
    // Ctrl+A first, to type over the value.
    browser.type("value", "\uE009a\uE0001000\n");
    browser.awaitText("dialog .notice", "it is up to 1 record in 1 partition");
    browser.press("Cancel");
    browser.press("Delete the topic");
    browser.awaitText("dialog .notice", "This deletes up to 1 record in 1 partition");
    browser.type("confirmation", "orders");
    assertThat(browser.texts("dialog button:disabled")).containsExactly("Delete the topic");
    browser.type("confirmation", "-old\n");
    browser.await(
        "tbody a",
        names ->
            names.containsExactly("jobs", "jobs-dead", "ledger", "mirrored", "orders", "pair"));
  }

  private void changesATopicsCopies() {
    open("/console/topics/jobs-dead?tab=settings");
    browser.press("Change the copies");
    browser.type("copies", "\uE009a\uE0001");
    browser.awaitText("dialog .notice", "but not the loss of its one disk");
    browser.press("Change the copies");
    Patience.await("one copy")
        .until(() -> cluster.describe("jobs-dead").getReplicationFactor() == 1);
  }

  private void showsAMove() {
    cluster.createTopic("slow", "1");
    cluster.kill(2);
    Patience.await("the controller knows")
        .ignoreExceptions()
        .until(
            () -> cluster.node(1).admin().clusterStatus(ClusterStatusRequest.getDefaultInstance()),
            status -> status.hasController() && !status.getNodes(1).getBroker().getLive());
    cluster
        .cli()
        .run("partition", "reassign", "slow", "0", "--replicas", "2", "--no-wait")
        .succeeded();
    open("/console/brokers");
    browser.await("td", cells -> cells.containsSequence("slow/0", "2", "1", "1"));
    cluster.start(2);
    browser.awaitText("main", "No partition is moving.");
  }

  private void greysWhatAFrozenOrKilledBrokerLastSaid() {
    cluster.node(1).pause();
    browser.awaitText(".notice", "This broker is slow to answer. This is out of date");
    browser.await(".old table", tables -> tables.isNotEmpty());
    cluster.node(1).resume();
    browser.await(".old", parts -> parts.isEmpty());
    cluster.kill(1);
    browser.awaitText(".notice", "This broker does not answer. This is out of date");
    browser.await(".old table", tables -> tables.isNotEmpty());
  }

  private void open(String path) {
    browser.open("http://" + cluster.node(1).httpAddress() + path);
  }

  private void produce(String topic, String lines) {
    cluster.cli().stdin(lines).run("produce", topic, "--key-separator", "|").succeeded();
  }

  private static ProduceRequest.Builder request(String topic, String value) {
    return ProduceRequest.newBuilder()
        .setTopic(topic)
        .addRecords(PlainRecord.newBuilder().setValue(ByteString.copyFromUtf8(value)));
  }
}
