package dev.quorumlog.broker.core.compaction;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.partition.transaction.Outcomes;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.Compression;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.Identity;
import dev.quorumlog.store.MemoryLogStore;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CompactionPassTest {
  private static final long SLOT = 7;
  private static final long KEEP_TOMBSTONES = 0;
  private static final long DROP_TOMBSTONES = Long.MAX_VALUE;

  private static final class Log {
    final MemoryLogStore store = new MemoryLogStore(new Identity("c", 1, 1));
    Position position = Position.START;
    long lastIndex;

    /** "k=v" is a record, "k" a tombstone, and "=v" has no key. */
    Log batch(String... records) {
      return batch(Compression.NONE, records);
    }

    Log batch(Compression compression, String... records) {
      BatchBuilder builder = new BatchBuilder(compression);
      for (String record : records) {
        String[] parts = record.split("=", -1);
        builder.append(
            5,
            parts[0].isEmpty() ? null : ByteString.copyFromUtf8(parts[0]),
            parts.length == 1 ? null : ByteString.copyFromUtf8(parts[1]));
      }
      byte[] bytes = builder.build();
      ByteBuffer.wrap(bytes).putLong(position.endOffset());
      position = position.plus(records.length, bytes.length, 5, lastIndex + 1);
      return append(Entry.Kind.RECORDS, ByteString.copyFrom(bytes));
    }

    Log noop() {
      return append(Entry.Kind.NOOP, ByteString.EMPTY);
    }

    private Log append(Entry.Kind kind, ByteString payload) {
      lastIndex++;
      Entry entry = new Entry(lastIndex, 1 + lastIndex / 5, kind, position, payload);
      store.write(List.of(new Change.PutEntry(SLOT, entry)));
      return this;
    }

    CompactionPass compact(long firstIndex, long throughIndex, long horizonIndex) {
      CompactionPass pass =
          new CompactionPass(SLOT, firstIndex, throughIndex, horizonIndex, Outcomes.NONE);
      while (!pass.isDone()) {
        store.write(pass.step(store));
      }
      return pass;
    }

    List<Entry> entries() {
      return store.entries(SLOT, 0, lastIndex, Integer.MAX_VALUE).intact();
    }

    List<LogRecord> records() {
      return entries().stream().flatMap(entry -> recordsOf(entry).stream()).toList();
    }

    List<Long> offsets() {
      return records().stream().map(LogRecord::offset).toList();
    }

    /** What a consumer that reads everything ends up with. */
    Map<ByteString, ByteString> table() {
      Map<ByteString, ByteString> table = new HashMap<>();
      for (LogRecord record : records()) {
        if (record.key() != null) {
          table.compute(record.key(), (key, old) -> record.value());
        }
      }
      return table;
    }
  }

  @Test
  void theLastRecordOfEachKeyStaysAtItsOffset() {
    Log log = new Log().noop().batch("a=1", "b=1").batch("a=2", "=x").batch("a=3", "=x", "c=");

    log.compact(1, 4, DROP_TOMBSTONES);

    assertThat(log.offsets()).containsExactly(1L, 3L, 4L, 5L, 6L);
    assertThat(log.entries()).extracting(Entry::index).containsExactly(2L, 3L, 4L);
  }

  @Test
  void aRecordBeyondTheRangeReplacesNothing() {
    Log log = new Log().batch("a=1").batch("a=2").batch("a=3");

    log.compact(1, 2, DROP_TOMBSTONES);

    assertThat(log.offsets()).containsExactly(1L, 2L);
  }

  @Test
  void aTombstoneStaysUntilTheHorizonHasPassedIt() {
    Log log = new Log().batch("a=1").batch("a").batch("b=1");

    assertThat(log.compact(1, 3, 2).firstTombstoneIndex()).isEqualTo(2);
    assertThat(log.offsets()).containsExactly(1L, 2L);
    assertThat(log.compact(1, 3, 3).firstTombstoneIndex()).isEqualTo(Long.MAX_VALUE);
    assertThat(log.offsets()).containsExactly(2L);
  }

  @Test
  void aTombstoneThatIsAllALogEverHeldStaysUntilTheNextWriteAndAsksForNoPass() {
    Log log = new Log().batch("a");

    assertThat(log.compact(1, 1, DROP_TOMBSTONES).firstTombstoneIndex()).isEqualTo(Long.MAX_VALUE);
    assertThat(log.offsets()).containsExactly(0L);
    log.batch("b=1").compact(1, 2, DROP_TOMBSTONES);
    assertThat(log.offsets()).containsExactly(1L);
  }

  @Test
  void aTombstoneStaysWhileOlderEntriesLieOutsideTheRange() {
    Log log = new Log().batch("a=1").batch("a").batch("b=1");

    log.compact(2, 3, DROP_TOMBSTONES);

    assertThat(log.offsets()).containsExactly(0L, 1L, 2L);
  }

  @Test
  void theLastBatchStaysEmptyUntilAnotherFollows() {
    Log log = new Log().batch("a=1").batch("b", "a").noop();

    log.compact(1, 3, DROP_TOMBSTONES);
    assertThat(log.records()).isEmpty();
    assertThat(log.entries())
        .extracting(entry -> BatchHeader.of(entry.payload()).lastOffset())
        .containsExactly(2L);

    log.batch("c=1").compact(1, 4, DROP_TOMBSTONES);
    assertThat(log.entries()).extracting(Entry::index).containsExactly(4L);
  }

  @Test
  void aStepStopsEarlyAmongBatchesThatInflateGreatly() {
    Log log = new Log();
    for (int i = 0; i < 10; i++) {
      log.batch(Compression.GZIP, "a=" + "x".repeat(2 << 20));
    }
    CompactionPass pass = new CompactionPass(SLOT, 1, 10, KEEP_TOMBSTONES, Outcomes.NONE);

    while (!pass.isDone()) {
      List<Change> changes = pass.step(log.store);
      assertThat(changes).hasSizeLessThanOrEqualTo(2);
      log.store.write(changes);
    }

    assertThat(log.offsets()).containsExactly(9L);
  }

  @Test
  void manyKeysGrowTheMap() {
    String[] records = IntStream.range(0, 3000).mapToObj(i -> i + "=v").toArray(String[]::new);
    Log log = new Log().batch(records).batch(records);

    log.compact(1, 2, KEEP_TOMBSTONES);

    assertThat(log.offsets()).hasSize(3000).startsWith(3000L);
  }

  @Test
  void anyLogEndsAsTheRulesSayAndMeansTheSameAfterEveryStep() {
    for (int seed = 0; seed < 300; seed++) {
      Random random = new Random(seed);
      Log log = randomLog(random);
      List<Entry> before = log.entries();
      Map<ByteString, ByteString> table = log.table();
      long through = random.nextLong(log.lastIndex + 1);
      long horizon = random.nextLong(log.lastIndex + 2);
      CompactionPass pass = randomPass(random, through, horizon);

      while (!pass.isDone()) {
        for (Change change : pass.step(log.store)) {
          log.store.write(List.of(change));
          assertThat(log.table()).as("seed %d", seed).isEqualTo(table);
        }
      }

      assertFollowsTheRules("seed " + seed, before, log, pass, through, horizon);
      CompactionPass again = randomPass(random, through, horizon);
      while (!again.isDone()) {
        assertThat(again.step(log.store)).as("seed %d", seed).isEmpty();
      }
    }
  }

  @Test
  void thePrefixMayBeTruncatedBetweenAnyTwoSteps() {
    for (int seed = 0; seed < 300; seed++) {
      Random random = new Random(seed);
      Log log = randomLog(random);
      List<Entry> before = log.entries();
      long horizon = random.nextLong(log.lastIndex + 2);
      CompactionPass pass = randomPass(random, log.lastIndex, horizon);
      long firstKept = 1;

      while (!pass.isDone()) {
        log.store.write(pass.step(log.store));
        if (!pass.isDone() && random.nextInt(6) == 0) {
          firstKept += random.nextInt(8);
          log.store.write(List.of(new Change.TruncatePrefix(SLOT, firstKept)));
        }
      }

      List<Entry> kept = before.stream().skip(firstKept - 1).toList();
      assertThat(log.records())
          .as("seed %d", seed)
          .isEqualTo(survivors(kept, log.lastIndex, horizon));
    }
  }

  private static void assertFollowsTheRules(
      String name, List<Entry> before, Log log, CompactionPass pass, long through, long horizon) {
    assertThat(log.records()).as(name).isEqualTo(survivors(before, through, horizon));
    long lastBatch =
        before.stream()
            .filter(entry -> entry.kind() == Entry.Kind.RECORDS && entry.index() <= through)
            .mapToLong(Entry::index)
            .max()
            .orElse(-1);
    assertThat(log.store.heads(SLOT, lastBatch, lastBatch, 1)).hasSize(lastBatch < 0 ? 0 : 1);
    long oldestTombstone = Long.MAX_VALUE;
    for (Entry entry : log.entries()) {
      Entry original = before.get((int) entry.index() - 1);
      assertThat(entry.withPayload(original.payload())).as(name).isEqualTo(original);
      if (entry.index() <= through) {
        List<LogRecord> records = recordsOf(entry);
        assertThat(!records.isEmpty() || entry.index() == lastBatch).as(name).isTrue();
        if (!endsAtOffsetZero(before, through)
            && records.stream()
                .anyMatch(record -> record.key() != null && record.value() == null)) {
          oldestTombstone = Math.min(oldestTombstone, entry.index());
        }
      }
    }
    assertThat(pass.firstTombstoneIndex()).as(name).isEqualTo(oldestTombstone);
  }

  /** The rules, with unbounded memory. */
  private static List<LogRecord> survivors(List<Entry> entries, long through, long horizon) {
    Map<ByteString, Long> lastOffsets = new HashMap<>();
    entries.stream()
        .filter(entry -> entry.index() <= through)
        .flatMap(entry -> recordsOf(entry).stream())
        .forEach(record -> lastOffsets.put(record.key(), record.offset()));
    List<LogRecord> survivors = new ArrayList<>();
    for (Entry entry : entries) {
      for (LogRecord record : recordsOf(entry)) {
        boolean expired =
            record.value() == null
                && entry.index() < horizon
                && !endsAtOffsetZero(entries, through);
        if (entry.index() > through
            || record.key() == null
            || (lastOffsets.get(record.key()) == record.offset() && !expired)) {
          survivors.add(record);
        }
      }
    }
    return survivors;
  }

  private static boolean endsAtOffsetZero(List<Entry> entries, long through) {
    return entries.stream()
        .filter(entry -> entry.index() <= through)
        .flatMap(entry -> recordsOf(entry).stream())
        .allMatch(record -> record.offset() == 0);
  }

  private static CompactionPass randomPass(Random random, long through, long horizon) {
    return new CompactionPass(
        SLOT, 1, through, horizon, Outcomes.NONE, 1 + random.nextInt(20), 1 + random.nextInt(600));
  }

  private static Log randomLog(Random random) {
    Log log = new Log();
    int keys = 1 + random.nextInt(25);
    for (int left = 1 + random.nextInt(25); left > 0; left--) {
      if (random.nextInt(6) == 0) {
        log.noop();
        continue;
      }
      String[] records = new String[1 + random.nextInt(5)];
      for (int i = 0; i < records.length; i++) {
        String key = random.nextInt(12) == 0 ? "" : "k" + random.nextInt(keys);
        records[i] = random.nextInt(4) == 0 ? key : key + "=" + random.nextInt();
      }
      log.batch(random.nextInt(10) == 0 ? Compression.GZIP : Compression.NONE, records);
    }
    return log;
  }

  private static List<LogRecord> recordsOf(Entry entry) {
    return entry.kind() == Entry.Kind.RECORDS ? Batches.records(entry.payload()) : List.of();
  }
}
