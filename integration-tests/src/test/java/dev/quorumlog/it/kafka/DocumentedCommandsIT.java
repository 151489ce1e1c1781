package dev.quorumlog.it.kafka;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.ClusterStatusResponse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs each of Kafka's commands that a page shows, in the page's order, on a new cluster. The topic
 * "orders" and the group "billing" are there, unless the page creates that topic.
 */
@Slow
class DocumentedCommandsIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  private static final Pattern COMMAND =
      Pattern.compile("(?m)(?:^|`)(kafka-[a-z-]+(?:\\.sh)? [^`\\n#]+)");

  /** The pages show these as what is not needed here, or does not work. */
  private static final Pattern NOT_FOR_HERE =
      Pattern.compile("kafka-(storage|server-start|python|peer|cluster unregister)\\b.*");

  private static final Map<String, String> TOOLS =
      Map.ofEntries(
          entry("acls", "AclCommand"),
          entry("cluster", "ClusterTool"),
          entry("configs", "ConfigCommand"),
          entry("console-consumer", "consumer.ConsoleConsumer"),
          entry("console-producer", "ConsoleProducer"),
          entry("console-share-consumer", "consumer.ConsoleShareConsumer"),
          entry("consumer-groups", "consumer.group.ConsumerGroupCommand"),
          entry("delete-records", "DeleteRecordsCommand"),
          entry("features", "FeatureCommand"),
          entry("get-offsets", "GetOffsetShell"),
          entry("groups", "GroupsCommand"),
          entry("leader-election", "LeaderElectionCommand"),
          entry("log-dirs", "LogDirsCommand"),
          entry("metadata-quorum", "MetadataQuorumCommand"),
          entry("producer-perf-test", "ProducerPerformance"),
          entry("reassign-partitions", "reassign.ReassignPartitionsCommand"),
          entry("share-groups", "consumer.group.ShareGroupCommand"),
          entry("topics", "TopicCommand"),
          entry("transactions", "TransactionsCommand"));

  /** What FILE holds, by the option before it. */
  private static final Map<String, String> FILES =
      Map.of(
          "--offset-json-file",
          "{'version':1,'partitions':[{'topic':'orders','partition':0,'offset':-1}]}",
          "--reassignment-json-file",
          "{'version':1,'partitions':[{'topic':'orders','partition':0,'replicas':[3,2,1]}]}",
          "--topics-to-move-json-file",
          "{'version':1,'topics':[{'topic':'orders'}]}");

  @TempDir private Path directory;

  @BeforeAll
  static void needTools() {
    Installed.orSkip("the test of the manual's Kafka commands");
  }

  static List<Path> pages() throws IOException {
    try (Stream<Path> docs = Files.walk(Checkout.root().resolve("docs"))) {
      return Stream.concat(Stream.of(Checkout.root().resolve("README.md")), docs.sorted())
          .filter(page -> page.toString().endsWith(".md") && !commands(page).isEmpty())
          .toList();
    }
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyCommandOnAPageWorks(Path page) throws Exception {
    Cluster cluster = start();
    List<String> commands = commands(page);
    if (commands.stream().noneMatch(command -> command.contains("--create --topic orders"))) {
      addOrders(cluster);
    }
    try (var tools = new KafkaTools(cluster.kafkaBootstrap())) {
      for (String command : commands) {
        assertThat(run(tools, command))
            .as(command)
            .doesNotContain("Exception", "Error:", "Error while", "Failed", "failed");
      }
    }
  }

  @Test
  void theToolsThatDescribeAClusterTellTheTruth() throws Exception {
    Cluster cluster = start();
    addOrders(cluster);
    ClusterStatusResponse status =
        cluster.node(1).admin().clusterStatus(ClusterStatusRequest.getDefaultInstance());

    try (var tools = new KafkaTools(cluster.kafkaBootstrap())) {
      assertThat(run(tools, "kafka-cluster cluster-id")).contains(status.getClusterId());
      assertThat(run(tools, "kafka-cluster list-endpoints"))
          .containsPattern("2 +127.0.0.1 +" + cluster.node(2).kafkaAddress().split(":")[1]);
      assertThat(run(tools, "kafka-metadata-quorum describe --status"))
          .containsPattern("LeaderId: +" + status.getController())
          .contains(status.getClusterId(), "PEER://" + cluster.node(3).peerAddress());
      assertThat(run(tools, "kafka-features describe"))
          .containsPattern("transaction.version.*FinalizedVersionLevel: 2");
      assertThat(run(tools, "kafka-log-dirs --describe --broker-list 2"))
          .contains(
              "\"logDir\":\"" + cluster.node(2).dataDirectory(), "\"partition\":\"orders-2\"");

      int follower = status.getController() % 3 + 1;
      cluster.kill(follower);
      cluster.createTopic("later", Integer.toString(status.getController()));
      assertThat(run(tools, "kafka-metadata-quorum describe --replication"))
          .as("the node that is down lags")
          .containsPattern("(?m)^" + follower + "\\s+\\S+\\s+-?\\d+\\s+[1-9]");
    }
  }

  /** Rights are checked, so that there can be rules, and every client has them all. */
  private static Cluster start() {
    return CLUSTERS
        .start(
            Cluster.brokers(3)
                .set("listener.security.protocol.map", "HTTP:SASL_PLAINTEXT")
                .set("super.users", "User:ANONYMOUS"))
        .awaitWhole();
  }

  private static void addOrders(Cluster cluster) {
    cluster.createTopic("orders", 3, 3);
    cluster.cli().stdin("one\ntwo\n").run("produce", "orders").succeeded();
    cluster
        .cli()
        .run("consume orders --group billing --from-beginning --until-end".split(" "))
        .succeeded();
  }

  private static List<String> commands(Path page) {
    return COMMAND
        .matcher(Io.get(() -> Files.readString(page)).replaceAll("\\\\\\n *", ""))
        .results()
        .map(found -> found.group(1).strip())
        .filter(command -> !NOT_FOR_HERE.matcher(command).matches())
        .toList();
  }

  private String run(KafkaTools tools, String command) throws IOException {
    String name = command.substring("kafka-".length(), command.indexOf(' ')).replace(".sh", "");
    String arguments =
        command
            .substring(command.indexOf(' '))
            .replaceAll(" (--bootstrap-server|--command-config) \\S+| \\$\\w+|['\"]", "")
            .replaceAll(" +", " ")
            .strip();
    for (Map.Entry<String, String> file : FILES.entrySet()) {
      Path path = directory.resolve(file.getKey());
      Files.writeString(path, file.getValue().replace('\'', '"'));
      arguments = arguments.replace(file.getKey() + " FILE", file.getKey() + " " + path);
    }
    assertThat(TOOLS).as(command).containsKey(name);
    String output =
        tools.run(
            TOOLS.get(name),
            arguments + (name.endsWith("consumer") ? " --timeout-ms 8000" : ""),
            "key:value\n");
    System.out.println("$ " + command + "\n" + output);
    return output;
  }
}
