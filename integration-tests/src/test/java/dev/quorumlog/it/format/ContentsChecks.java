package dev.quorumlog.it.format;

import static dev.quorumlog.it.format.Contents.numbered;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.LossReport;
import dev.quorumlog.v1.LostRange;
import dev.quorumlog.v1.ReadLossesRequest;
import dev.quorumlog.v1.Setting;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;

/** Compares what a cluster serves with {@link Contents}. */
final class ContentsChecks {
  private ContentsChecks() {}

  /**
   * From its next start, the node's Kafka listener asks for the password of {@link #assertUser}.
   */
  static void requirePasswords(Node node) {
    node.set("listener.security.protocol.map", "KAFKA:SASL_PLAINTEXT")
        .set("super.users", "User:ANONYMOUS");
  }

  /** What a backup keeps. */
  static void assertRestored(Cluster cluster, String... otherTopics) {
    assertRecords(new Partitions(cluster), List.of(otherTopics));
    assertSettingsAndOffsets(cluster);
  }

  /** What data directories keep, but for the user. */
  static void assertWhole(Cluster cluster, String... otherTopics) {
    assertRecords(new Partitions(cluster), List.of(otherTopics));
    assertSettingsAndOffsets(cluster);
    assertThat(cluster.describe("shapes").getConfigsMap())
        .isEqualTo(Map.of("min.insync.replicas", "3", "segment.ms", "60000"));
    assertThat(cluster.describe("shapes").getPartitions(1).getReplicasList())
        .containsExactly(2, 3, 1);
    assertRetriesAreKnown(new Partitions(cluster));
    assertLosses(cluster.anyBroker());
    assertMember(cluster.anyBroker());
    for (Node node : cluster.nodes()) {
      assertThat(node.dataDirectory())
          .as("a node that set its store aside would have been refilled by the others")
          .isDirectoryNotContaining("glob:**/damaged-*");
    }
  }

  private static void assertRecords(Partitions partitions, List<String> otherTopics) {
    assertThat(partitions.cluster().cli().run("topic", "list").lines())
        .filteredOn(topic -> !otherTopics.contains(topic))
        .containsExactly(
            "bulk",
            "compacted",
            "compressed",
            "idempotent",
            "overridden",
            "shapes",
            "single",
            "trimmed");
    assertThat(partitions.read("shapes", 0)).isEqualTo(Contents.SHAPES);
    assertThat(partitions.read("shapes", 1)).isEmpty();
    assertThat(partitions.read("compressed", 0)).isEqualTo(numbered("packed", 0, 20));
    assertThat(partitions.read("compacted", 0)).isEqualTo(Contents.COMPACTED);
    assertThat(partitions.read("trimmed", 0)).isEqualTo(numbered("trimmed", 7, 10));
    assertThat(partitions.read("idempotent", 0)).isEqualTo(numbered("once", 1, 4));
    assertThat(partitions.read("overridden", 0)).isEqualTo(numbered("kept", 0, 4));
    assertThat(partitions.read("bulk", 0).equals(Contents.BULK)).as("bulk is whole").isTrue();
    for (int partition = 0; partition < 3; partition++) {
      assertThat(partitions.read("single", partition))
          .containsExactlyElementsOf(
              Iterables.concat(numbered("flushed", 0, 2), numbered("unflushed", 2, 4)));
    }
  }

  private static void assertSettingsAndOffsets(Cluster cluster) {
    Node node = cluster.anyBroker();
    assertThat(cluster.describe("compacted").getConfigsMap())
        .isEqualTo(Contents.COMPACTED_SETTINGS);
    assertThat(
            node
                .admin()
                .describeSettings(DescribeSettingsRequest.getDefaultInstance())
                .getSettingsList()
                .stream()
                .filter(setting -> setting.getSource() == Setting.Source.CLUSTER)
                .collect(toMap(Setting::getName, Setting::getValue)))
        .isEqualTo(Contents.CLUSTER_SETTINGS);
    var billing = FetchOffsetsRequest.newBuilder().setGroup("billing").build();
    assertThat(node.groups().fetchOffsets(billing).getOffsetsList()).isEqualTo(Contents.COMMITS);
  }

  /** A partition that had forgotten the producer would store these again, or refuse them. */
  private static void assertRetriesAreKnown(Partitions partitions) {
    for (int batch = 0; batch < 2; batch++) {
      assertThat(partitions.write("idempotent", 0, Contents.idempotentBatch(batch)))
          .isEqualTo(2 * batch);
    }
    assertThat(partitions.read("idempotent", 0)).isEqualTo(numbered("once", 1, 4));
  }

  /** The one check that adds to the contents, so it comes last. */
  static void assertProducerGoesOn(Cluster cluster) {
    var partitions = new Partitions(cluster);
    assertThat(partitions.write("idempotent", 0, Contents.idempotentBatch(2))).isEqualTo(4);
    assertThat(partitions.read("idempotent", 0)).isEqualTo(numbered("once", 1, 6));
  }

  /**
   * The stored member, classic or not, comes back by the consumer protocol, and has its partitions.
   */
  static void assertGroupGoesOn(Cluster cluster) {
    try (Consumer member =
        Consumer.builder(ConnectionSettings.of(cluster.grpcBootstrap()))
            .group("standing")
            .groupInstanceId("till-1")
            .autoCommit(false)
            .build()) {
      member.subscribe(List.of("shapes"));
      Patience.await("its partitions")
          .until(
              () -> {
                member.poll(Duration.ofMillis(10));
                return member.assignment().size() == 2;
              });
    }
    assertMember(cluster.anyBroker());
    var request = DescribeGroupRequest.newBuilder().setGroup("standing").build();
    assertThat(cluster.anyBroker().groups().describeGroup(request).getType())
        .isEqualTo(GroupType.GROUP_TYPE_CONSUMER);
  }

  private static void assertLosses(Node node) {
    var request = ListLossesRequest.newBuilder().setTopic("overridden").build();
    LossReport report = Iterables.getOnlyElement(node.admin().listLosses(request).getReportsList());
    LostRange range = Iterables.getOnlyElement(report.getRangesList());
    var read = ReadLossesRequest.newBuilder().setTopic("overridden").setRange(range).build();

    assertThat(report.getElection().getCutOffset()).isEqualTo(3);
    assertThat(node.admin().readLosses(read).getRecordsList())
        .map(Partitions::convert)
        .isEqualTo(numbered("lost", 3, 5));
  }

  private static void assertMember(Node node) {
    var request = DescribeGroupRequest.newBuilder().setGroup("standing").build();
    List<GroupMember> members =
        Patience.await("the group's coordinator")
            .until(() -> node.groups().describeGroup(request).getMembersList(), any -> true);

    assertThat(members).extracting(GroupMember::getInstanceId).containsExactly("till-1");
    assertThat(members.get(0).getPartitionsList()).hasSize(2);
  }

  /** Each mechanism has its own stored secret. The user sees only what it has a right on. */
  static void assertUser(Cluster cluster) throws Exception {
    String login =
        "org.apache.kafka.common.security.scram.ScramLoginModule required username=\"%s\" password=\"%s\";"
            .formatted(Contents.USER, Contents.PASSWORD);
    for (String mechanism : List.of("SCRAM-SHA-256", "SCRAM-SHA-512")) {
      try (Admin kafka =
          Admin.create(
              Map.of(
                  "bootstrap.servers",
                  cluster.kafkaBootstrap(),
                  "security.protocol",
                  "SASL_PLAINTEXT",
                  "sasl.mechanism",
                  mechanism,
                  "sasl.jaas.config",
                  login))) {
        assertThat(kafka.listTopics().names().get()).containsOnly("compacted", "compressed");
      }
    }
    assertThat(cluster.cli().run("acl", "list").out())
        .containsPattern("ann +read +topic-prefix +comp +\\*\n")
        .containsPattern("ann +read +group +billing +\\*\n");
  }
}
