package dev.quorumlog.it.format;

import com.google.protobuf.ByteString;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.Compression;
import dev.quorumlog.records.Header;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.CommittedOffset;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** What each archive holds. Nothing in it expires, so the date of a test is no matter. */
final class Contents {
  static final long TIME = 1_700_000_000_000L;
  static final long PRODUCER_ID = 4242;

  static final String USER = "ann";
  static final String PASSWORD = "only-for-this-fixture";

  static final Map<String, String> CLUSTER_SETTINGS =
      Map.of("log.retention.ms", "-1", "num.partitions", "5");

  static final Map<String, String> COMPACTED_SETTINGS =
      Map.of("cleanup.policy", "compact", "delete.retention.ms", "3000000000000");

  static final List<CommittedOffset> COMMITS =
      List.of(
          commit("shapes", 0, 3).setMetadata("half way, café").build(),
          commit("trimmed", 0, 8).build());

  /** Keys, values and headers that are null, empty, binary and text. */
  static final List<LogRecord> SHAPES =
      List.of(
          record(0, "clé", "thé"),
          record(1, null, "no key"),
          record(2, "no value", null),
          record(3, "", ""),
          new LogRecord(
              4,
              TIME - 1000,
              ByteString.fromHex("00ff"),
              ByteString.fromHex("fffe000a"),
              List.of(
                  new Header("trace", bytes("a")),
                  new Header("trace", bytes("b")),
                  new Header("none", null))));

  static final List<LogRecord> BEFORE_COMPACTION =
      List.of(
          record(0, "a", "1"),
          record(1, "b", "1"),
          record(2, "c", "1"),
          record(3, "a", "2"),
          record(4, "c", null));

  static final List<LogRecord> COMPACTED =
      List.of(record(1, "b", "1"), record(3, "a", "2"), record(4, "c", null));

  /** Over the 4 MiB at which the archive's nodes flush, and next to nothing in a zip. */
  static final List<LogRecord> BULK =
      IntStream.range(0, 10).mapToObj(i -> record(i, null, ("" + i).repeat(512 << 10))).toList();

  private Contents() {}

  /** Records whose values name their offsets. Each is too large to be kept inside an index. */
  static List<LogRecord> numbered(String word, int from, int to) {
    return IntStream.range(from, to)
        .mapToObj(i -> record(i, "k" + i, (word + "-" + i + " ").repeat(50)))
        .toList();
  }

  static BatchBuilder batch(Compression compression, List<LogRecord> records) {
    var batch = new BatchBuilder(compression);
    records.forEach(
        each -> batch.append(each.timestamp(), each.key(), each.value(), each.headers()));
    return batch;
  }

  /** One of the idempotent producer's batches of two records. */
  static ByteString idempotentBatch(int number) {
    return batch(Compression.NONE, numbered("once", 2 * number, 2 * number + 2))
        .producer(PRODUCER_ID, 0, 2 * number)
        .buildShared();
  }

  private static LogRecord record(long offset, String key, String value) {
    return new LogRecord(offset, TIME + offset, bytes(key), bytes(value), List.of());
  }

  private static ByteString bytes(String text) {
    return text == null ? null : ByteString.copyFromUtf8(text);
  }

  private static CommittedOffset.Builder commit(String topic, int partition, long offset) {
    return CommittedOffset.newBuilder().setTopic(topic).setPartition(partition).setOffset(offset);
  }
}
