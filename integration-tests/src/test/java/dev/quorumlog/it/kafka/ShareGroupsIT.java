package dev.quorumlog.it.kafka;

import static dev.quorumlog.it.kafka.JavaClients.POLL;
import static dev.quorumlog.it.kafka.JavaClients.numbers;
import static dev.quorumlog.it.kafka.JavaClients.values;
import static dev.quorumlog.it.kafka.JavaClients.write;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.ImmutableList;
import com.google.common.io.Resources;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.ShareConsumer;
import dev.quorumlog.client.SharedRecord;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.QueuesGrpc;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.ShareProgress;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Share groups through Kafka's client and tools, ours, plain gRPC and the command line. */
@Timeout(300)
class ShareGroupsIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(
          Cluster.brokers(1)
              .set("group.share.auto.offset.reset", "earliest")
              .set("group.share.record.lock.duration.ms", 600_000)
              .set("group.share.heartbeat.interval.ms", 100));

  private static final String EXPLICIT = "share.acknowledgement.mode=explicit";

  private final Cluster cluster = CLUSTERS.shared();

  @Test
  void kafkasWorkersAndOursShareOnePartition() {
    write(cluster, "mixed", 0, 3000, "batch.size=500", "compression.type=lz4");
    List<String> done = new ArrayList<>();
    try (var batches = worker("mixed", "max.poll.records=100");
        var exact = worker("mixed", "max.poll.records=7", "share.acquire.mode=record_limit");
        var ours = ourWorker("mixed").maxPollRecords(50).build()) {
      done.addAll(values(poll(batches)));
      done.addAll(assertThat(values(poll(exact))).hasSize(7).actual());
      Patience.await("all records are done")
          .pollInterval(Duration.ofMillis(1))
          .until(
              () -> {
                batches.poll(Duration.ofMillis(5)).forEach(record -> done.add(record.value()));
                exact.poll(Duration.ofMillis(5)).forEach(record -> done.add(record.value()));
                List<SharedRecord> held = ours.poll(Duration.ZERO);
                assertThat(ours.acknowledge(held, Acknowledgement.Type.ACCEPT)).isEmpty();
                held.forEach(each -> done.add(each.record().value().toStringUtf8()));
                return done.size() >= 3000 && progress("mixed").getLag() == 0;
              });
    }
    assertThat(done).hasSize(3000).containsAll(new TreeSet<>(numbers(0, 3000)));
  }

  @Test
  void recordsAreRenewedReleasedAndRejectedIntoADeadLetterTopic() throws IOException {
    cli("topic create dlq --config errors.deadletterqueue.group.enable=true");
    cli(
        "group config verdicts --set errors.deadletterqueue.topic.name=dlq --set share.delivery.count.limit=2");
    write(cluster, "verdicts", 0, 3, "linger.ms=200");
    List<String> seen = new ArrayList<>();
    try (var worker = worker("verdicts", EXPLICIT)) {
      while (seen.size() < 5) {
        for (ConsumerRecord<String, String> record : poll(worker)) {
          String delivery = record.value() + "#" + record.deliveryCount().orElseThrow();
          worker.acknowledge(
              record,
              switch (record.value()) {
                case "0" ->
                    seen.contains(delivery) ? AcknowledgeType.ACCEPT : AcknowledgeType.RENEW;
                case "1" -> AcknowledgeType.RELEASE;
                default -> AcknowledgeType.REJECT;
              });
          seen.add(delivery);
        }
        assertThat(worker.commitSync().values()).allMatch(Optional::isEmpty);
      }
    }
    assertThat(seen).containsExactlyInAnyOrder("0#1", "0#1", "1#1", "1#2", "2#1");
    Patience.await("the dead letters are written").until(() -> progress("verdicts").getLag() == 0);
    assertThat(values(JavaClients.readAll(cluster, "dlq"))).containsExactlyInAnyOrder("1", "2");
    assertThat(cli("group given-up verdicts"))
        .containsPattern("verdicts +0 +1 +exhausted +2 +dlq")
        .containsPattern("verdicts +0 +2 +rejected +1 +dlq");
    URL metrics = URI.create("http://" + cluster.anyBroker().httpAddress() + "/metrics").toURL();
    Patience.await("the metrics count them")
        .untilAsserted(
            () ->
                assertThat(Resources.toString(metrics, UTF_8))
                    .contains(
                        "quorumlog_group_lag{group=\"verdicts\",topic=\"verdicts\"} 0",
                        "quorumlog_share_given_up_total{group=\"verdicts\",topic=\"verdicts\",cause=\"rejected\"} 1"));
    cli("group config verdicts --unset errors.deadletterqueue.topic.name");
    assertThat(cluster.cli().run("cluster", "doctor").out()).contains("has given up 2 record(s)");
  }

  @Test
  void abortedRecordsAreNeverDelivered() {
    try (var producer = JavaClients.producer(cluster, "transactional.id=jobs")) {
      producer.initTransactions();
      for (String value : List.of("aborted", "committed", "aborted too")) {
        producer.beginTransaction();
        producer.send(new ProducerRecord<>("atomic", value));
        producer.flush();
        if (value.startsWith("aborted")) {
          producer.abortTransaction();
        } else {
          producer.commitTransaction();
        }
      }
    }
    try (var worker = worker("atomic")) {
      assertThat(values(poll(worker))).containsExactly("committed");
      worker.commitSync();
      Patience.await("the markers are passed")
          .until(() -> worker.poll(POLL).isEmpty() && progress("atomic").getLag() == 0);
    }
  }

  @Test
  void aWorkerThatGoesWhileItWaitsKeepsNoRecord() {
    cluster.createTopic("gone", 1, 1);
    var queues = QueuesGrpc.newBlockingStub(cluster.anyBroker().channel());
    var request =
        ReceiveRequest.newBuilder()
            .setGroup("gone")
            .setMemberId("m")
            .addTopics("gone")
            .setMaxWaitMs(10_000);
    assertThatThrownBy(
            () -> queues.withDeadlineAfter(500, TimeUnit.MILLISECONDS).receive(request.build()))
        .hasMessageContaining("DEADLINE_EXCEEDED");
    write(cluster, "gone", 0, 1);
    try (var worker = ourWorker("gone").build()) {
      assertThat(worker.poll(Patience.LIMIT))
          .extracting(SharedRecord::deliveryCount)
          .containsExactly(1);
    }
  }

  @Test
  void theCommandLineWorksInAGroupAndMovesIt() {
    write(cluster, "shell", 0, 5);
    assertThat(cli("consume shell --share shell --max-messages 2")).isEqualTo("0\n1\n");
    assertThat(cli("group describe shell")).containsPattern("shell +shell +0 +2 +5 +3 +0 +0");
    assertThat(cli("consume shell --share shell --until-end")).isEqualTo("2\n3\n4\n");
    cli("group reset-offsets shell --all-topics --shift-by -1 --execute");
    assertThat(cli("consume shell --share shell --until-end")).isEqualTo("4\n");
    cli("group delete shell");
    assertThat(cli("group list")).doesNotContain("shell");
  }

  @Test
  void kafkasToolsWorkUnchanged() throws Exception {
    Installed.orSkip("the test of Kafka's tools for share groups");
    write(cluster, "tooled", 0, 3);
    try (var tools = new KafkaTools(cluster.kafkaBootstrap())) {
      UnaryOperator<String> groups =
          arguments -> tools.run("consumer.group.ShareGroupCommand", arguments);
      assertThat(
              tools.run(
                  "consumer.ConsoleShareConsumer",
                  "--topic tooled --group tooled --max-messages 3"))
          .isEqualTo("0\n1\n2\n");
      assertThat(groups.apply("--list")).contains("tooled");
      assertThat(groups.apply("--describe --group tooled"))
          .containsPattern("tooled +tooled +0 +3 +0");
      assertThat(groups.apply("--describe --group tooled --state")).contains("Empty");
      groups.apply("--reset-offsets --group tooled --topic tooled --to-earliest --execute");
      assertThat(progress("tooled").getLag()).isEqualTo(3);
      try (var worker = worker("tooled", "client.id=w1")) {
        poll(worker);
        assertThat(groups.apply("--describe --group tooled --members")).contains("w1", "tooled:0");
      }
      assertThat(groups.apply("--delete-offsets --group tooled --topic tooled"))
          .contains("Successful");
      assertThat(groups.apply("--delete --group tooled")).contains("was successful");
      assertThat(tools.run("FeatureCommand", "describe"))
          .containsPattern("share.version.*FinalizedVersionLevel: 1");

      String entity = " --entity-type groups --entity-name tooled";
      tools.run("ConfigCommand", "--alter --add-config share.delivery.count.limit=3" + entity);
      assertThat(tools.run("ConfigCommand", "--describe --entity-type groups"))
          .contains("tooled", "share.delivery.count.limit=3");
    }
  }

  /** Each test's group has the name of its topic. */
  private KafkaShareConsumer<String, String> worker(String name, String... extra) {
    Map<String, Object> settings = JavaClients.settings(cluster, extra);
    settings.put("group.id", name);
    settings.put("fetch.max.wait.ms", "50");
    var worker =
        new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    worker.subscribe(List.of(name));
    return worker;
  }

  private ShareConsumer.Builder ourWorker(String name) {
    return ShareConsumer.builder(
        ConnectionSettings.of(cluster.grpcBootstrap()), name, List.of(name));
  }

  private static List<ConsumerRecord<String, String>> poll(
      KafkaShareConsumer<String, String> worker) {
    return Patience.await("some records")
        .pollInterval(Duration.ofMillis(1))
        .until(() -> ImmutableList.copyOf(worker.poll(POLL)), records -> !records.isEmpty());
  }

  private ShareProgress progress(String group) {
    return QueuesGrpc.newBlockingStub(cluster.anyBroker().channel())
        .describeShareOffsets(DescribeShareOffsetsRequest.newBuilder().setGroup(group).build())
        .getPartitions(0);
  }

  private String cli(String line) {
    return cluster.cli().run(line.split(" ")).succeeded().out();
  }
}
