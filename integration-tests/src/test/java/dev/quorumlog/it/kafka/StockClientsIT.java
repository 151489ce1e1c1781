package dev.quorumlog.it.kafka;

import static dev.quorumlog.it.kafka.JavaClients.numbers;
import static dev.quorumlog.it.kafka.JavaClients.readAll;
import static dev.quorumlog.it.kafka.JavaClients.values;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Leaders;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.PartitionInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Other languages' clients and Kafka's own tools. Tests that kill brokers come last. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Timeout(300)
class StockClientsIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(3).set("auto.leader.rebalance.enable", false));

  private static KafkaTools tools;

  private final Cluster cluster = CLUSTERS.shared();
  private final List<Program> programs = new ArrayList<>();
  @TempDir private Path directory;

  /** A script in {@code stock-clients}, and what runs it. */
  enum Client {
    KAFKA_PYTHON("/usr/bin/python3", "kafka_python.py", false),
    DEBIAN_LIBRDKAFKA("/usr/bin/python3", "librdkafka.py", false),
    RECENT_LIBRDKAFKA(Installed.path("conda/bin/python").toString(), "librdkafka.py", true),
    KAFKAJS("node", "kafka_js.js", true);

    private final String interpreter;
    private final String script;
    private final boolean idempotent;

    Client(String interpreter, String script, boolean idempotent) {
      this.interpreter = interpreter;
      this.script = script;
      this.idempotent = idempotent;
    }

    List<String> command(String scenario, Cluster cluster, String... arguments) {
      Path file = Checkout.root().resolve("integration-tests/stock-clients").resolve(script);
      List<String> command =
          new ArrayList<>(
              List.of(interpreter, file.toString(), scenario, cluster.kafkaBootstrap()));
      command.addAll(List.of(arguments));
      return command;
    }

    boolean isInstalled() {
      return this != RECENT_LIBRDKAFKA || Files.exists(Path.of(interpreter));
    }
  }

  @BeforeAll
  static void loadTools() throws ReflectiveOperationException {
    Installed.orSkip("the tests of kcat, Python's clients, KafkaJS and Kafka's tools");
    tools = new KafkaTools(CLUSTERS.shared().kafkaBootstrap());
  }

  @AfterAll
  static void closeTools() throws IOException {
    if (tools != null) {
      tools.close();
    }
  }

  @AfterEach
  void endPrograms() {
    programs.forEach(Program::close);
  }

  @ParameterizedTest
  @EnumSource
  void aClientProducesConsumesInAGroupAndAdministers(Client client) throws Exception {
    Assumptions.assumeTrue(client.isInstalled(), "micromamba did not install it");

    assertThat(start(client, "tour", "tour-" + client).finish()).last().isEqualTo("toured");
  }

  @ParameterizedTest
  @EnumSource(names = {"DEBIAN_LIBRDKAFKA", "RECENT_LIBRDKAFKA"})
  void anIdempotentProducerOutlivesItsTopic(Client client) throws Exception {
    Assumptions.assumeTrue(client.isInstalled(), "micromamba did not install it");

    assertThat(start(client, "outlive", "remade-" + client).finish()).last().isEqualTo("outlived");
  }

  @Test
  void kcatCompressesListsAndConsumes() throws Exception {
    cluster.createTopic("kcat", 1, 3);
    String line = "k:" + "v".repeat(2000);
    for (String codec : List.of("gzip", "snappy", "lz4", "zstd")) {
      kcat("-P -t kcat -K: -H h=x -z " + codec).type(line + "\n").finish();
    }

    assertThat(kcat("-C -t kcat -e -f %k:%s,%h\\n").finish())
        .isEqualTo(Collections.nCopies(4, line + ",h=x"));
    assertThat(kcat("-G kcat -X auto.offset.reset=earliest -c 4 -f %o\\n kcat").finish())
        .isEqualTo(numbers(0, 4));
    assertThat(kcat("-Q -t kcat:0:-1").finish()).containsExactly("kcat [0] offset 4");
    assertThat(kcat("-L -t kcat").finish()).contains(" 3 brokers:");
    Node leader = cluster.leader("kcat", 0);
    assertThat(
            leader
                .admin()
                .describeReplicas(
                    DescribeReplicasRequest.newBuilder().setBrokerId(leader.id()).build())
                .getReplicasList())
        .filteredOn(replica -> replica.getTopic().equals("kcat"))
        .singleElement()
        .satisfies(
            replica ->
                assertThat(replica.getSizeBytes()).as("bytes after compression").isLessThan(2000));
  }

  @Test
  void topicsAndConfigs() {
    tools.run(
        "TopicCommand",
        "--create --topic test2 --partitions 2 --replication-factor 3 --config min.insync.replicas=2");
    tools.run("TopicCommand", "--alter --topic test2 --partitions 3");
    tools.run(
        "ConfigCommand",
        "--alter --topic test2 --add-config retention.ms=777000,segment.bytes=2000000");
    tools.run(
        "ConfigCommand",
        "--alter --entity-type brokers --entity-default --add-config message.max.bytes=2000000");

    eventually(
        "TopicCommand",
        "--describe --topic test2",
        "PartitionCount: 3\tReplicationFactor: 3",
        "min.insync.replicas=2",
        "Partition: 2\tLeader: ");
    eventually(
        "ConfigCommand",
        "--describe --topic test2",
        "retention.ms=777000",
        "segment.bytes=2000000");
    eventually(
        "ConfigCommand",
        "--describe --entity-type brokers --entity-default",
        "message.max.bytes=2000000");
    assertThat(tools.run("ConfigCommand", "--describe --broker 2 --all"))
        .contains("num.partitions=1");
    cluster.awaitInSync("test2");
    assertThat(tools.run("TopicCommand", "--describe --topic test2 --under-min-isr-partitions"))
        .isEmpty();
    assertThat(tools.run("TopicCommand", "--list").lines()).contains("test2");
    tools.run("TopicCommand", "--delete --topic test2");
  }

  @Test
  void consolesOffsetsAndGroups() {
    cluster.createTopic("console", 1, 3);
    tools.run("ConsoleProducer", "--topic console", "a\nb\nc\n");

    assertThat(
            tools.run(
                "consumer.ConsoleConsumer",
                "--topic console --group readers --from-beginning --max-messages 2"))
        .isEqualTo("a\nb\n");
    assertThat(tools.run("GetOffsetShell", "--topic console")).isEqualTo("console:0:3\n");
    String groups = "consumer.group.ConsumerGroupCommand";
    assertThat(tools.run(groups, "--list").lines()).containsOnlyOnce("readers");
    assertThat(tools.run(groups, "--describe --group readers"))
        .containsPattern("readers +console +0 +2 +3 +1 ");
    tools.run(groups, "--reset-offsets --group readers --topic console --to-offset 1 --execute");
    assertThat(
            tools.run(
                "consumer.ConsoleConsumer", "--topic console --group readers --max-messages 1"))
        .isEqualTo("b\n");
    assertThat(tools.run(groups, "--delete-offsets --group readers --topic console"))
        .contains("Successful");
    assertThat(tools.run(groups, "--delete --group readers")).contains("was successful");
  }

  @Test
  void performanceTools() {
    cluster.createTopic("perf", 3, 3);

    assertThat(
            tools.run(
                "ProducerPerformance",
                "--topic perf --num-records 20000 --record-size 500 --throughput -1"))
        .contains("20000 records sent");
    assertThat(
            tools.run("ConsumerPerformance", "--topic perf --num-records 20000 --timeout 120000"))
        .contains(", 20000, ");
  }

  @Test
  void reassignmentAndLeaderElection() throws IOException {
    cluster.createTopic("moved", "1:2");
    JavaClients.write(cluster, "moved", 0, 100);
    Path plan = directory.resolve("plan.json");
    Files.writeString(
        plan,
        """
        {"version": 1, "partitions": [{"topic": "moved", "partition": 0, "replicas": [3, 1]}]}
        """);
    String reassign = "reassign.ReassignPartitionsCommand";

    assertThat(
            tools.run(reassign, "--execute --throttle 50000000 --reassignment-json-file " + plan))
        .contains("Successfully started");
    eventually(
        reassign,
        "--verify --preserve-throttles --reassignment-json-file " + plan,
        "moved-0 is completed");
    eventually(
        reassign, "--verify --reassignment-json-file " + plan, "Clearing broker-level throttles");
    cluster.awaitInSync("moved");
    tools.run("LeaderElectionCommand", "--election-type preferred --topic moved --partition 0");

    eventually("TopicCommand", "--describe --topic moved", "Leader: 3\tReplicas: 3,1");
    assertThat(values(readAll(cluster, "moved"))).isEqualTo(numbers(0, 100));
  }

  @Slow
  @Test
  @Order(Integer.MAX_VALUE - 1)
  void librdkafkaGroupsLoseNoCommitThroughARollingRestartAndTheDeathOfTheirCoordinator()
      throws Exception {
    Map<String, Program> members = new TreeMap<>();
    for (Client client : List.of(Client.DEBIAN_LIBRDKAFKA, Client.RECENT_LIBRDKAFKA)) {
      if (client.isInstalled()) {
        String name = "rolled-" + client;
        cluster.createTopic(name, 1, 3);
        start(client, "stream", name);
        members.put(name, start(client, "commit", name));
      }
    }

    for (Node node : cluster.brokers()) {
      members.keySet().forEach(this::awaitNewCommit);
      node.stop();
      cluster.startAll().awaitWhole();
    }
    for (String group : members.keySet()) {
      awaitNewCommit(group);
      long before = committed(group);
      cluster.kill(Leaders.agreedCoordinator(cluster, group));
      Leaders.agreedCoordinator(cluster, group);
      assertThat(committed(group)).isGreaterThanOrEqualTo(before);
      members.keySet().forEach(this::awaitNewCommit);
      cluster.startAll().awaitWhole();
    }

    for (var member : members.entrySet()) {
      long acknowledged = Long.parseLong(Iterables.getLast(member.getValue().finish()));
      assertThat(committed(member.getKey())).isPositive().isGreaterThanOrEqualTo(acknowledged);
    }
  }

  private void awaitNewCommit(String group) {
    long before = committed(group);
    Patience.await(group + " commits").until(() -> committed(group) > before);
  }

  /** Of a group that reads one partition; 0 before its first commit. */
  private long committed(String group) {
    var request = FetchOffsetsRequest.newBuilder().setGroup(group).build();
    var answer =
        Patience.await("the offsets of " + group)
            .until(() -> cluster.anyBroker().groups().fetchOffsets(request), any -> true);
    return answer.getOffsetsCount() == 0 ? 0 : answer.getOffsets(0).getOffset();
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void aKilledLeaderLosesNothingAndALostQuorumIsSaidSo() throws Exception {
    Map<Client, Program> streams = new TreeMap<>();
    for (Client client : Client.values()) {
      if (client.isInstalled()) {
        cluster.createTopic(client.name(), "1:2:3");
        assertThat(cluster.leader(client.name(), 0).id()).isEqualTo(1);
        streams.put(client, start(client, "stream", client.name()));
      }
    }
    awaitMoreRecords(streams.keySet());
    cluster.kill(1);
    awaitMoreRecords(streams.keySet());

    for (Client client : streams.keySet()) {
      List<String> acknowledged =
          numbers(0, Integer.parseInt(Iterables.getLast(streams.get(client).finish())));
      List<String> stored = values(readAll(cluster, client.name()));
      if (client.idempotent) {
        assertThat(stored).as(client.name()).isEqualTo(acknowledged);
      } else {
        assertThat(Set.copyOf(stored)).as(client.name()).isEqualTo(Set.copyOf(acknowledged));
      }
    }

    String topic = Client.KAFKA_PYTHON.name();
    cluster.kill(2);
    Patience.await("a stand-in")
        .until(
            () -> {
              PartitionInfo partition = cluster.describe(topic).getPartitions(0);
              return !partition.hasLeader() && partition.hasServedBy();
            });
    assertThat(start(Client.KAFKA_PYTHON, "refused", topic).finish())
        .containsExactly("NotEnoughReplicasError");
    assertThat(kcat("-C -c 1 -t " + topic).finish()).containsExactly("0");
  }

  private void awaitMoreRecords(Set<Client> clients) {
    Map<TopicPartition, Long> before;
    try (var consumer = JavaClients.consumer(cluster)) {
      before =
          consumer.endOffsets(
              clients.stream().map(client -> new TopicPartition(client.name(), 0)).toList());
      Patience.await("more records from each client")
          .until(
              () ->
                  consumer.endOffsets(before.keySet()).entrySet().stream()
                      .allMatch(end -> end.getValue() > before.get(end.getKey()) + 20));
    }
  }

  private static void eventually(String tool, String arguments, String... expected) {
    Patience.await(tool + " " + arguments)
        .untilAsserted(() -> assertThat(tools.run(tool, arguments)).contains(expected));
  }

  private Program start(Client client, String scenario, String topic) throws IOException {
    return start(client.command(scenario, cluster, topic));
  }

  private Program kcat(String arguments) throws IOException {
    return start(List.of(("kcat -b " + cluster.kafkaBootstrap() + " " + arguments).split(" ")));
  }

  private Program start(List<String> command) throws IOException {
    programs.add(new Program(directory, command));
    return Iterables.getLast(programs);
  }
}
