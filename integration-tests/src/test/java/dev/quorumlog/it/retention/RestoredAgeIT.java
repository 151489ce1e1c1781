package dev.quorumlog.it.retention;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.RestoreBatchesRequest;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class RestoredAgeIT {
  private static final long HOUR = Duration.ofHours(1).toMillis();

  /** Nothing expires until a test shortens the interval. */
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(1).set("log.retention.check.interval.ms", HOUR));

  private final Cluster cluster = CLUSTERS.shared();

  @AfterEach
  void deleteAll() {
    var all = MetadataRequest.newBuilder().setAllTopics(true).build();
    cluster
        .node(1)
        .log()
        .metadata(all)
        .getTopicsList()
        .forEach(topic -> run("topic delete " + topic.getName()));
  }

  @Test
  void recordsKeepTheirAgeAndARestoreSaysWhichWillExpire(@TempDir Path backup) {
    cluster.createTopic("aged", 1, 1, "retention.ms=" + 24 * HOUR);
    long now = System.currentTimeMillis();
    // A caller's clock that is a month ahead must add nothing to the ages.
    var request = RestoreBatchesRequest.newBuilder().setTopic("aged").setTimeMs(now + 720 * HOUR);
    for (long hours : List.of(50L, 30L, 2L)) {
      request
          .addBatches(batchAt(request.getBatchesCount()))
          .addAppendTimesMs(now - hours * HOUR - 60_000);
    }
    var uneven = request.clone().addAppendTimesMs(now).build();
    assertThatThrownBy(() -> cluster.node(1).admin().restoreBatches(uneven))
        .hasMessageContaining("4 append times for 3 batches");
    cluster.node(1).admin().restoreBatches(request.build());
    run("backup create " + backup);
    String warning = "2 records of aged are older than its retention.ms";
    assertThat(run("backup restore --dry-run " + backup).err()).contains(warning);

    assertThat(restore("--reset-age " + backup).err()).doesNotContain("Warning");
    assertThat(agesInHours()).containsExactly(0L, 0L, 0L);
    assertThat(restore(backup.toString()).err()).contains(warning);
    assertThat(agesInHours()).containsExactly(50L, 30L, 2L);

    run("broker config --set log.retention.check.interval.ms=200");
    var fetch = FetchRequest.newBuilder().setTopic("aged").build();
    Patience.await("the two oldest expire")
        .until(() -> cluster.node(1).log().fetch(fetch).getStartOffset() == 2);
  }

  private Cli.Result restore(String arguments) {
    cluster.node(1).admin().deleteTopic(DeleteTopicRequest.newBuilder().setName("aged").build());
    return run("backup restore " + arguments);
  }

  private List<Long> agesInHours() {
    var read = PartitionRead.newBuilder().setTopic("aged").setWithAges(true).build();
    return cluster.node(1).admin().readBatches(read).getAgesMsList().stream()
        .map(millis -> millis / HOUR)
        .toList();
  }

  private Cli.Result run(String command) {
    return cluster.cli().run(command.split(" ")).succeeded();
  }

  private static ByteString batchAt(long offset) {
    byte[] batch = new BatchBuilder().append(1, null, ByteString.copyFromUtf8("v")).build();
    ByteBuffer.wrap(batch).putLong(0, offset);
    return ByteString.copyFrom(batch);
  }
}
