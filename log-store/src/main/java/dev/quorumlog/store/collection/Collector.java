package dev.quorumlog.store.collection;

import com.google.common.collect.Iterables;
import dev.quorumlog.store.StoreOptions;
import dev.quorumlog.store.directory.Reserve;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Garbage;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Table;
import dev.quorumlog.store.index.Tuning;
import dev.quorumlog.store.payload.Payloads;
import dev.quorumlog.store.payload.Span;
import dev.quorumlog.store.write.Writer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import org.rocksdb.CompactRangeOptions;
import org.rocksdb.RocksDBException;

/**
 * Decides which garbage is worth collecting. Under retention most files die whole, and cost nothing
 * to delete, so a file that is still dying is left alone unless garbage is piling up.
 */
public final class Collector implements AutoCloseable {
  /** Garbage that has not grown for this many rounds is taken to have stopped growing. */
  private static final int ROUNDS_TO_SETTLE = 5;

  /** A span that could not be emptied has a damaged entry, whose repair takes a while. */
  private static final int ROUNDS_AFTER_FAILURE = 30;

  /** Garbage is counted in bytes of payload, which only approach the size of a file. */
  private static final double PROBABLY_UNUSED = 0.9;

  private static final int MIN_FILES_TO_JOIN = 8;

  /** Bounds a round, during which full journals wait. */
  private static final int SEGMENTS_MOVED_IN_ROUND = 4;

  /** A span, its garbage, and the round from which it may be emptied at leisure. */
  private record Candidate(Span span, long garbageBytes, long settledAt) {
    long liveBytes() {
      return Math.max(0, span.sizeBytes() - garbageBytes);
    }

    double garbageShare() {
      return (double) garbageBytes / span.sizeBytes();
    }
  }

  private final Payloads payloads;
  private final Database database;
  private final Garbage garbage;
  private final Writer writer;
  private final Reserve reserve;
  private final Evacuation evacuation;
  private final long segmentBytes;
  private final BooleanSupplier stopping;
  private final CompactRangeOptions compaction = new CompactRangeOptions().setCanceled(false);
  private final Map<Span, Long> retryAt = new HashMap<>();
  private Map<Span, Candidate> candidates = new HashMap<>();
  private NavigableMap<Long, Long> counts = new TreeMap<>();
  private long round;
  private long openSegment;
  private long roundOfLastFlush;
  private long openGarbageBytes;
  private long roundOfOpenGrowth;

  public Collector(
      Payloads payloads,
      Writer writer,
      Reserve reserve,
      StoreOptions options,
      BooleanSupplier stopping) {
    this.payloads = payloads;
    this.database = payloads.index().database();
    this.garbage = payloads.index().garbage();
    this.writer = writer;
    this.reserve = reserve;
    this.evacuation = new Evacuation(payloads, writer, stopping);
    this.segmentBytes = options.segmentBytes();
    this.stopping = stopping;
  }

  /**
   * Does one round, and returns how many tables there are.
   *
   * @param firstJournal the oldest segment that still has a journal, and so may yet be flushed
   */
  public int collect(long firstJournal) throws RocksDBException, IOException {
    List<Table> tables = database.tables();
    List<Span> flushed = Span.list(tables, Table.Kind.FLUSHED);
    observe(Iterables.concat(flushed, Span.list(tables, Table.Kind.SEALED)), firstJournal);
    // Counts of segments that have no table are cleared, with those of the tables that go now.
    NavigableMap<Long, Long> collected = new TreeMap<>(counts.headMap(firstJournal));
    collected.remove(Head.INLINE);
    flushed.forEach(span -> span.within(collected).clear());
    List<Span> gone = collectPayloads();
    // Moving a payload has made garbage of its old place.
    counts = gone.isEmpty() ? counts : garbage.flushedBytes().snapshot();
    gone.stream()
        .filter(span -> !span.isSealed())
        .forEach(span -> collected.putAll(span.within(counts)));
    collectWhileQuiet(collected);
    if (!collected.isEmpty() && !stopping.getAsBoolean()) {
      writer.write(
          draft -> collected.forEach((segment, bytes) -> draft.addGarbage(segment, -bytes)));
    }
    return tables.size();
  }

  private void observe(Iterable<Span> spans, long firstJournal) {
    round++;
    counts = garbage.flushedBytes().snapshot();
    Map<Span, Candidate> now = new LinkedHashMap<>();
    for (Span span : spans) {
      if (span.isAtRest() && span.lastSegment() < firstJournal) {
        long bytes =
            span.isSealed()
                ? span.sizeBytes() - garbage.liveSealedBytes().of(span.firstSegment())
                : span.within(counts).values().stream().mapToLong(Long::longValue).sum();
        Candidate before = candidates.get(span);
        boolean isSame = before != null && before.garbageBytes() == bytes;
        now.put(span, isSame ? before : new Candidate(span, bytes, round + ROUNDS_TO_SETTLE));
      }
    }
    candidates = now;
    retryAt.values().removeIf(at -> at <= round);
    if (openSegment != writer.openSegment()) {
      openSegment = writer.openSegment();
      roundOfLastFlush = round;
    }
    long openBytes =
        counts.getOrDefault(openSegment, 0L)
            + writer.sealedBytes()
            - garbage.liveSealedBytes().of(openSegment);
    if (openBytes != openGarbageBytes) {
      openGarbageBytes = openBytes;
      roundOfOpenGrowth = round;
    }
  }

  /** Returns the spans that are gone. */
  private List<Span> collectPayloads() throws RocksDBException, IOException {
    List<Span> gone = new ArrayList<>();
    List<Candidate> left = new ArrayList<>();
    for (Candidate candidate : candidates.values()) {
      if (retryAt.containsKey(candidate.span()) || stopping.getAsBoolean()) {
        continue;
      }
      if (candidate.garbageShare() >= PROBABLY_UNUSED
          && evacuation.deleteIfUnused(candidate.span())) {
        gone.add(candidate.span());
      } else {
        left.add(candidate);
      }
    }
    long liveBytes = left.stream().mapToLong(Candidate::liveBytes).sum();
    long garbageBytes = left.stream().mapToLong(Candidate::garbageBytes).sum();
    boolean joins = left.stream().filter(this::isSmall).count() >= MIN_FILES_TO_JOIN;
    left.sort(Comparator.comparingDouble(Candidate::garbageShare).reversed());
    long movedBytes = 0;
    for (Candidate candidate : left) {
      Span span = candidate.span();
      boolean isWanted =
          isWorthEmptying(candidate, garbageBytes, liveBytes)
              || (joins && isSmall(candidate))
              || !Collections.disjoint(span.files(), payloads.damagedTables());
      if (stopping.getAsBoolean() || movedBytes > SEGMENTS_MOVED_IN_ROUND * segmentBytes) {
        break;
      }
      // What is flushed is written twice.
      if (isWanted && hasRoomFor(candidate.liveBytes() * (span.isSealed() ? 1 : 2))) {
        if (evacuation.evacuate(span)) {
          gone.add(span);
          garbageBytes -= candidate.garbageBytes();
        } else {
          retryAt.put(span, round + ROUNDS_AFTER_FAILURE);
        }
        movedBytes += candidate.liveBytes();
      }
    }
    return gone;
  }

  private boolean isWorthEmptying(Candidate candidate, long allGarbageBytes, long allLiveBytes) {
    double share = candidate.garbageShare();
    boolean isSettled = round >= candidate.settledAt();
    if (share >= 0.5) {
      return isSettled || allGarbageBytes > 2 * segmentBytes + allLiveBytes / 2;
    }
    // A new journal has about a twentieth of garbage, so emptying one with less would never end.
    double leastShare = candidate.span().isSealed() ? 0.15 : 0.02;
    if (!isSettled || share < leastShare || allGarbageBytes <= segmentBytes) {
      return false;
    }
    return (share >= 0.2 && allGarbageBytes > allLiveBytes / 10)
        || allGarbageBytes > reserve.freeDiskBytes() / 4;
  }

  /** A slow slot beside a busy one would otherwise leave a tiny file for each segment. */
  private boolean isSmall(Candidate candidate) {
    return candidate.span().sizeBytes() <= segmentBytes / 64 && round >= candidate.settledAt();
  }

  /** Does for a quiet node what flushes and RocksDB's own compactions do for a busy one. */
  private void collectWhileQuiet(Map<Long, Long> collected) throws RocksDBException {
    if (round - roundOfLastFlush < ROUNDS_TO_SETTLE || stopping.getAsBoolean()) {
      return;
    }
    long worthwhileBytes = segmentBytes / 32;
    long indexGarbage = counts.getOrDefault(Head.INLINE, 0L);
    long indexBytes =
        database.rocks().getLongProperty(database.index(), "rocksdb.live-sst-files-size");
    if (indexGarbage > Math.max(worthwhileBytes, indexBytes / 2)
        && hasRoomFor(Math.min(indexBytes, Tuning.SEGMENTS_IN_COMPACTION * segmentBytes))) {
      writer.endSegment();
      database.rocks().compactRange(database.index(), null, null, compaction);
      collected.put(Head.INLINE, indexGarbage);
    } else if (openGarbageBytes > worthwhileBytes
        && round - roundOfOpenGrowth >= ROUNDS_TO_SETTLE) {
      writer.endSegment();
    }
  }

  /** Ends a compaction of the index that is under way. Any thread may call it. */
  public synchronized void cancel() {
    if (compaction.isOwningHandle()) {
      compaction.setCanceled(true);
    }
  }

  @Override
  public synchronized void close() {
    compaction.close();
  }

  /** A journal that ran out of space would stop all writes. */
  private boolean hasRoomFor(long bytes) {
    return reserve.freeDiskBytes() > bytes + segmentBytes / 4;
  }
}
