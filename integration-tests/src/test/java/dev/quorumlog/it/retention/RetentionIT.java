package dev.quorumlog.it.retention;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class RetentionIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(3).set("log.retention.check.interval.ms", 200));

  private static final int KIB = 1 << 10;
  private static final int MIB = 1 << 20;

  private final Cluster cluster = CLUSTERS.shared();
  private final Random random = new Random(1);

  @Test
  void sizeKeepsAtLeastTheLimitAndAFollowerBehindTheStartCatchesUp() {
    cluster.createTopic("size", "1:2:3", "retention.bytes=" + MIB);
    write("size", record("first", "x"));
    cluster.node(3).stop();
    try {
      cluster.leader("size", 0);
      fill("size", 64, 64 * KIB);
      Patience.await("the start to move")
          .until(() -> offset("size", OffsetQuery.Kind.EARLIEST) >= 33);
    } finally {
      cluster.startAll();
    }
    cluster.awaitInSync("size");

    moveTo("size", 3);
    assertThat(readAll("size"))
        .hasSizeBetween(16, 32)
        .last()
        .extracting(PlainRecord::getOffset)
        .isEqualTo(64L);
  }

  @Test
  void timeEmptiesALogWhateverTheProducersClockSaysAndOffsetsGoOn() {
    cluster.createTopic("time", 1, 3, "retention.ms=1000");
    cluster.createTopic("old", 1, 3, "retention.ms=3600000");
    write("old", record("k", "from 1970").setTimestamp(1));
    write(
        "time",
        record("k", "from the future")
            .setTimestamp(System.currentTimeMillis() + Duration.ofDays(365).toMillis()));

    Patience.await("an empty log").until(() -> offset("time", OffsetQuery.Kind.EARLIEST) == 1);
    assertThat(write("time", record("k", "next"))).isEqualTo(1);
    assertThat(readAll("old")).hasSize(1);
  }

  @Test
  void deleteRecordsMovesTheStartIntoABatchOnEveryReplica() {
    cluster.createTopic("trim", "1:2:3");
    write("trim", record("a", "0"), record("b", "1"), record("c", "2"));
    cluster
        .cli()
        .run("topic", "delete-records", "trim", "--partition", "0", "--before", "2")
        .succeeded();

    moveTo("trim", 2);
    assertThat(shown("trim")).containsExactly("2:c=2");
    var before = FetchRequest.newBuilder().setTopic("trim").setOffset(1).build();
    assertThatThrownBy(() -> cluster.anyBroker().log().fetch(before))
        .hasMessageContaining("OUT_OF_RANGE");
  }

  @Test
  void compactionKeepsTheLastValueAtItsOffsetAndFillsANewReplica() {
    cluster.createTopic("table", "1:2", "cleanup.policy=compact", "delete.retention.ms=500");
    write("table", record("a", "old"), record("b", "kept"), record("c", "doomed"));
    write("table", record("a", "new"));
    write("table", record("c", "").clearValue());
    write("table", record("d", "last"));
    List<String> compacted = List.of("1:b=kept", "3:a=new", "5:d=last");
    Patience.await("compaction")
        .untilAsserted(() -> assertThat(shown("table")).isEqualTo(compacted));

    moveTo("table", 3);
    assertThat(shown("table")).isEqualTo(compacted);
    assertThat(write("table", record("e", "next"))).isEqualTo(6);
  }

  @Test
  @Slow
  void deletingATopicGivesItsSpaceBack() {
    Cluster small = CLUSTERS.start(Cluster.brokers(1).set("store.memory.bytes", 16 * MIB));
    small.createTopic("big", 1, 1);
    for (int batch = 0; batch < 200; batch++) {
      small
          .node(1)
          .log()
          .produce(
              ProduceRequest.newBuilder().setTopic("big").addRecords(noise(512 * KIB)).build());
    }
    assertThat(Disks.largestBytes(small)).isGreaterThan(100L * MIB);

    small.node(1).admin().deleteTopic(DeleteTopicRequest.newBuilder().setName("big").build());
    Patience.await("the space")
        .untilAsserted(() -> assertThat(Disks.largestBytes(small)).isLessThan(40L * MIB));
  }

  /** Leaves the partition on one broker, so that what is read comes from that broker's disk. */
  private void moveTo(String topic, int broker) {
    cluster
        .cli()
        .run("partition", "reassign", topic, "0", "--replicas", Integer.toString(broker))
        .succeeded();
    Patience.await("the move").until(() -> cluster.leader(topic, 0).id() == broker);
  }

  private static PlainRecord.Builder record(String key, String value) {
    return PlainRecord.newBuilder()
        .setKey(ByteString.copyFromUtf8(key))
        .setValue(ByteString.copyFromUtf8(value));
  }

  private PlainRecord.Builder noise(int bytes) {
    byte[] value = new byte[bytes];
    random.nextBytes(value);
    return PlainRecord.newBuilder().setValue(ByteString.copyFrom(value));
  }

  private void fill(String topic, int records, int bytesEach) {
    IntStream.range(0, records).forEach(index -> write(topic, noise(bytesEach)));
  }

  private long write(String topic, PlainRecord.Builder... records) {
    var produce = ProduceRequest.newBuilder().setTopic(topic);
    List.of(records).forEach(produce::addRecords);
    return cluster.anyBroker().log().produce(produce.build()).getResults(0).getOffset();
  }

  private long offset(String topic, OffsetQuery.Kind kind) {
    var list = ListOffsetsRequest.newBuilder();
    list.addQueriesBuilder().setTopic(topic).setKind(kind);
    return cluster.anyBroker().log().listOffsets(list.build()).getAnswers(0).getOffset();
  }

  private List<PlainRecord> readAll(String topic) {
    List<PlainRecord> records = new ArrayList<>();
    var fetch = FetchRequest.newBuilder().setTopic(topic);
    FetchResponse page;
    do {
      page = cluster.anyBroker().log().fetch(fetch.build());
      records.addAll(page.getRecordsList());
      fetch.setOffset(page.getNextOffset());
    } while (page.getNextOffset() < page.getEndOffset());
    return records;
  }

  private List<String> shown(String topic) {
    return readAll(topic).stream()
        .map(
            record ->
                "%d:%s=%s"
                    .formatted(
                        record.getOffset(),
                        record.getKey().toStringUtf8(),
                        record.getValue().toStringUtf8()))
        .toList();
  }
}
