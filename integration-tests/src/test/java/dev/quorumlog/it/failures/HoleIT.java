package dev.quorumlog.it.failures;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Damage;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Ledger;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Records with no good copy stop consumers and backups, by name, until they are skipped. */
@Slow
class HoleIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(1));

  private final Cluster cluster = CLUSTERS.shared();

  @Test
  void consumersAndBackupsPassAHoleOnlyAfterTheCommand(@TempDir Path backups) {
    cluster.awaitWhole().createTopic("t", "1");
    var ledger = new Ledger(cluster, "t");
    for (int batch = 0; batch < 5; batch++) {
      ledger.append(100);
    }
    cluster.node(1).stop();
    Damage.flipBitIn(cluster.node(1), ledger.name(250));
    cluster.startAll().awaitWhole();
    Cli cli = cluster.cli();
    String[] consume = {"consume", "t", "--from-beginning", "--until-end", "--json"};

    try (var kafka =
        new KafkaConsumer<>(
            Map.<String, Object>of("bootstrap.servers", cluster.node(1).kafkaAddress()),
            new ByteArrayDeserializer(),
            new ByteArrayDeserializer())) {
      var partition = new TopicPartition("t", 0);
      kafka.assign(List.of(partition));
      kafka.seek(partition, 0);
      List<Long> offsets = new ArrayList<>();
      assertThatThrownBy(() -> readThrough(kafka, 499, offsets))
          .hasMessageContaining("corrupt message when fetching offset 200");
      assertThat(offsets).hasSize(200);
      assertThat(cli.run(consume).exitedWith(1).err()).contains("Offsets 200-299 of t-0");
      assertThat(cli.run("backup", "create", backups + "/failed").exitedWith(1).err())
          .contains("Offsets 200-299 of t-0");
      assertThat(cli.run("partition", "skip-damaged", "t", "0", "--dry-run").succeeded().out())
          .startsWith("Would skip offsets 200-299");
      assertThat(cli.run("partition", "losses", "t", "0", "--json").succeeded().out())
          .contains("LOST");

      cli.run("partition", "skip-damaged", "t", "0", "--yes").succeeded();

      readThrough(kafka, 499, offsets);
      assertThat(offsets).hasSize(400).containsSequence(199L, 300L);
    }
    assertThat(cli.run(consume).succeeded().lines()).hasSize(400);
    assertThat(cli.run("partition", "losses", "t", "0").succeeded().lines())
        .containsExactly("200-299");
    cli.run("backup", "create", backups + "/whole").succeeded();
    cli.run("topic", "delete", "t").succeeded();
    cli.run("backup", "restore", backups + "/whole").succeeded();
    assertThat(cli.run(consume).succeeded().lines()).hasSize(400);
  }

  private static void readThrough(KafkaConsumer<?, ?> kafka, long last, List<Long> offsets) {
    Patience.await("the consumer reaches offset " + last)
        .pollInSameThread()
        .until(
            () -> {
              kafka.poll(Duration.ofMillis(200)).forEach(record -> offsets.add(record.offset()));
              return offsets.contains(last);
            });
  }
}
