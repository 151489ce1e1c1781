package dev.quorumlog.store;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;

/**
 * Decides which garbage is worth collecting. Under retention most files die whole, and cost nothing
 * to delete, so a file that is still dying is left alone unless garbage is piling up.
 */
final class Collector {
  /** Garbage that has not grown for this many rounds is taken to have stopped growing. */
  private static final int ROUNDS_TO_SETTLE = 5;

  /** Garbage is counted in bytes of payload, which only approach the size of a file. */
  private static final double PROBABLY_UNUSED = 0.9;

  private static final int MIN_FILES_TO_JOIN = 8;

  private final Database database;
  private final Garbage garbage;
  private final Writer writer;
  private final PayloadFiles files;
  private final long segmentBytes;
  private final BooleanSupplier stopping;

  private NavigableMap<Long, Long> counts = new TreeMap<>();
  private final Map<Long, Long> roundOfLastGrowth = new HashMap<>();
  private long round;
  private long openSegment;
  private long roundOfLastFlush;

  Collector(
      Reader reader,
      Writer writer,
      PayloadFiles files,
      StoreOptions options,
      BooleanSupplier stopping) {
    this.database = reader.database();
    this.garbage = reader.garbage();
    this.writer = writer;
    this.files = files;
    this.segmentBytes = options.segmentBytes();
    this.stopping = stopping;
  }

  /** Does one round, and returns how many spans it looked at. */
  int collect() throws RocksDBException, IOException {
    observe();
    boolean isFlushing =
        database.rocks().getLongProperty(database.payloads(), "rocksdb.num-immutable-mem-table")
            > 0;
    List<Span> all = Span.list(database);
    long newest = all.isEmpty() ? 0 : all.get(all.size() - 1).lastSegment();
    // Segments from here on may have payloads that are in no file yet.
    long unflushed = isFlushing ? Math.min(newest, openSegment) : openSegment;
    List<Span> flushed = all.stream().filter(span -> span.lastSegment() < unflushed).toList();

    NavigableMap<Long, Long> collected = new TreeMap<>(counts.headMap(unflushed));
    collected.remove(Head.INLINE);
    all.forEach(span -> span.within(collected).clear());
    try {
      collectPayloads(flushed, collected);
      if (collected.isEmpty()) {
        joinSmallFiles(flushed);
      }
      collectWhileQuiet(collected);
    } finally {
      if (!collected.isEmpty() && !stopping.getAsBoolean()) {
        writer.write(
            draft -> collected.forEach((segment, bytes) -> draft.addGarbage(segment, -bytes)));
      }
    }
    return all.size();
  }

  private void observe() {
    round++;
    NavigableMap<Long, Long> now = new TreeMap<>(garbage.bytes());
    now.forEach(
        (segment, bytes) -> {
          if (!bytes.equals(counts.get(segment))) {
            roundOfLastGrowth.put(segment, round);
          }
        });
    roundOfLastGrowth.keySet().retainAll(now.keySet());
    counts = now;
    if (openSegment != writer.openSegment()) {
      openSegment = writer.openSegment();
      roundOfLastFlush = round;
    }
  }

  private void collectPayloads(List<Span> spans, Map<Long, Long> collected)
      throws RocksDBException, IOException {
    long liveBytes = 0;
    long garbageBytes = 0;
    for (Span span : spans) {
      if (stopping.getAsBoolean()) {
        return;
      }
      if (span.isAtRest() && garbageShare(span) >= PROBABLY_UNUSED && files.deleteIfUnused(span)) {
        collected.putAll(span.within(counts));
      } else {
        garbageBytes += garbageBytes(span);
        liveBytes += Math.max(0, span.sizeBytes() - garbageBytes(span));
      }
    }
    for (Span span : spans) {
      boolean isLeft = span.within(counts).keySet().stream().noneMatch(collected::containsKey);
      if (isLeft
          && span.isAtRest()
          && isWorthThinning(span, garbageBytes, liveBytes)
          && hasRoomFor(span.sizeBytes() - garbageBytes(span))
          && !stopping.getAsBoolean()) {
        files.thin(span);
        collected.putAll(span.within(counts));
        garbageBytes -= garbageBytes(span);
      }
    }
  }

  private boolean isWorthThinning(Span span, long allGarbageBytes, long allLiveBytes) {
    double share = garbageShare(span);
    boolean isSettled = span.within(counts).keySet().stream().allMatch(this::isSettled);
    if (share >= 0.5) {
      return isSettled || allGarbageBytes > 2 * segmentBytes + allLiveBytes / 2;
    }
    if (!isSettled || share < 0.02 || allGarbageBytes <= segmentBytes) {
      return false;
    }
    return (share >= 0.2 && allGarbageBytes > allLiveBytes / 10)
        || allGarbageBytes > database.freeDiskBytes() / 4;
  }

  /** A slow slot beside a busy one would otherwise leave a tiny file for each segment. */
  private void joinSmallFiles(List<Span> spans) throws RocksDBException {
    @Nullable Span run = null;
    for (Span span : spans) {
      if (!span.isAtRest() || span.sizeBytes() > segmentBytes / 8) {
        joinIfMany(run);
        run = null;
      } else if (run == null || run.sizeBytes() + span.sizeBytes() > segmentBytes) {
        joinIfMany(run);
        run = span;
      } else {
        run = run.union(span);
      }
    }
    joinIfMany(run);
  }

  private void joinIfMany(@Nullable Span run) throws RocksDBException {
    if (run != null
        && run.files().size() >= MIN_FILES_TO_JOIN
        && hasRoomFor(run.sizeBytes())
        && !stopping.getAsBoolean()) {
      files.join(run);
    }
  }

  /** Does for a quiet node what flushes and RocksDB's own compactions do for a busy one. */
  private void collectWhileQuiet(Map<Long, Long> collected) throws RocksDBException {
    if (round - roundOfLastFlush < ROUNDS_TO_SETTLE) {
      return;
    }
    long worthwhileBytes = segmentBytes / 32;
    long indexGarbage = counts.getOrDefault(Head.INLINE, 0L);
    long indexBytes =
        database.rocks().getLongProperty(database.index(), "rocksdb.live-sst-files-size");
    if (indexGarbage > Math.max(worthwhileBytes, indexBytes / 2)
        && hasRoomFor(Math.min(indexBytes, Tuning.SEGMENTS_IN_COMPACTION * segmentBytes))) {
      writer.endSegment();
      database.rocks().compactRange(database.index());
      collected.put(Head.INLINE, indexGarbage);
    } else if (counts.getOrDefault(openSegment, 0L) > worthwhileBytes && isSettled(openSegment)) {
      writer.endSegment();
    }
  }

  /** A compaction that ran out of space would stop all writes. Flushes need their room too. */
  private boolean hasRoomFor(long bytes) {
    return database.freeDiskBytes() > bytes + StoreOptions.MEMTABLES * segmentBytes;
  }

  private boolean isSettled(long segment) {
    return round - roundOfLastGrowth.getOrDefault(segment, 0L) >= ROUNDS_TO_SETTLE;
  }

  private double garbageShare(Span span) {
    return (double) garbageBytes(span) / span.sizeBytes();
  }

  private long garbageBytes(Span span) {
    return span.within(counts).values().stream().mapToLong(Long::longValue).sum();
  }
}
