package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.TestClusters;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Plays one script to Apache Kafka and to a broker, and compares what they answer. */
class DifferentialIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  /** Each step that is meant to differ, and its row in the manual's tables. */
  private static final Map<String, String> KNOWN =
      Map.ofEntries(
          Map.entry("unknown compression", "A batch that cannot be inflated"),
          Map.entry("garbage for gzip", "A batch that cannot be inflated"),
          Map.entry("retried sequence", "A retried batch"),
          Map.entry("new producer in mid-sequence", "A producer's first batch in a partition"),
          Map.entry("fetch with a limit inside a batch", "Size of a Fetch answer"),
          Map.entry("fetch with a future leader epoch", "Fetch with another leader epoch"),
          Map.entry("metadata that creates", "Metadata that creates a topic"),
          Map.entry("describe min.insync.replicas", "`min.insync.replicas`"),
          Map.entry("default of min.insync.replicas", "`min.insync.replicas`"),
          Map.entry("values of min.insync.replicas", "`min.insync.replicas`"),
          Map.entry(
              "default of message.timestamp.after.max.ms", "`message.timestamp.after.max.ms`"),
          Map.entry("inherit message.timestamp.after.max.ms", "`message.timestamp.after.max.ms`"),
          Map.entry("values of compression.gzip.level", "Ranges of values"),
          Map.entry("values of leader.replication.throttled.replicas", "Ranges of values"),
          Map.entry("values of follower.replication.throttled.replicas", "Ranges of values"),
          Map.entry("read back leader.replication.throttled.replicas", "Ranges of values"),
          Map.entry("read back follower.replication.throttled.replicas", "Ranges of values"),
          Map.entry("commit nothing in version 2", "A commit ahead of its first batch"),
          Map.entry("end over an older connection", "A delayed EndTxn before v5"),
          Map.entry(
              "new heartbeat in no group",
              "ConsumerGroupHeartbeat as a member of an unknown group"),
          Map.entry("fetch by another epoch", "OffsetFetch with a member's epoch"),
          Map.entry(
              "describe a consumer group as classic in v5",
              "DescribeGroups before v6, of a group of the consumer protocol"),
          Map.entry("describe share.isolation.level", "`share.isolation.level`"),
          Map.entry(
              "describe errors.deadletterqueue.copy.record.enable",
              "`errors.deadletterqueue.copy.record.enable`"),
          Map.entry("accept below the start and close", "Acknowledging below the start offset"),
          Map.entry("acquire near the delivery limit", "Records near their delivery limit"),
          Map.entry(
              "set a quota on request time",
              "The quotas `request_percentage` and `controller_mutation_rate`"),
          Map.entry("set a quota of a host name", "A quota's `ip`"),
          Map.entry("set on one broker", "Settings of one broker"),
          Map.entry(
              "commit as a member of no group in v9",
              "OffsetCommit v9 as a member of an unknown group"));

  @BeforeAll
  static void needsKafka() {
    Installed.orSkip("the comparisons with Apache Kafka");
  }

  @Test
  void everyDifferenceIsInTheManual(@TempDir Path directory) throws Exception {
    Map<String, String> ours;
    Map<String, String> kafkas;
    try (ApacheKafka kafka = new ApacheKafka(directory)) {
      ours = play(CLUSTERS.start(Cluster.brokers(1).set("log.retention.ms", -1)).kafkaBootstrap());
      kafkas = play(kafka.awaitAddress());
    }

    var differences = Maps.difference(kafkas, ours).entriesDiffering();
    System.out.printf(
        "%d of %d steps differ from Apache Kafka.%n", differences.size(), kafkas.size());
    differences.forEach(
        (step, both) -> {
          if (!KNOWN.containsKey(step)) {
            System.out.printf(
                "%s%n  Kafka: %s%n  here:  %s%n", step, both.leftValue(), both.rightValue());
          }
        });
    assertThat(Sets.symmetricDifference(ours.keySet(), kafkas.keySet()))
        .as("steps of one only")
        .isEmpty();
    assertThat(differences.keySet()).containsExactlyInAnyOrderElementsOf(KNOWN.keySet());
    assertThat(Files.readString(Checkout.root().resolve("docs/reference/kafka-compatibility.md")))
        .contains(KNOWN.values().stream().map(row -> "| " + row + " |").toList());
  }

  private static Map<String, String> play(String address) throws IOException {
    try (Transcript transcript = new Transcript(address)) {
      new RecordScript(transcript).play();
      new AdminScript(transcript).play();
      new GroupScript(transcript).play();
      new TransactionScript(transcript).play();
      new ConsumerGroupScript(transcript).play();
      new EffectScript(transcript).play();
      new SettingScript(transcript).play();
      new ShareScript(transcript).play();
      new QuotaScript(transcript).play();
      return transcript.answers();
    }
  }
}
