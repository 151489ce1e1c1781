package dev.quorumlog.admin.mirror;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.mirror.LogWalk.Batch;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Compares one partition over the offsets that both sides hold. Batches must be the same but for
 * their leader epochs. Each side compacts in its own time, so there a record may be on one side
 * alone, provided that a later one has replaced it.
 */
final class Comparison {
  /** Keys that await their replacement. With more, the keys are divided among several walks. */
  static final int MAX_KEYS = 250_000;

  private static final int MAX_STARTS = 5;

  /**
   * The first offset at which the sides differ.
   *
   * @param leftOver the history is the same, but the copy has missed a deletion or an abort
   */
  record Difference(long offset, String what, boolean leftOver) {
    @Override
    public String toString() {
      return "at offset " + offset + ": " + what;
    }
  }

  private static final class TooManyKeys extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private final Side source;
  private final Side copy;
  private final boolean compacted;
  private final int maxKeys;
  private final Map<Long, Difference> unreplaced = new HashMap<>();
  private int slices = 1;
  private int slice;

  Comparison(Side source, Side copy, boolean compacted, int maxKeys) {
    this.source = source;
    this.copy = copy;
    this.compacted = compacted;
    this.maxKeys = maxKeys;
  }

  /** Null if there is none. It starts again if retention overtakes it. */
  @Nullable Difference firstDifference() {
    for (int starts = 1; ; ) {
      try {
        return compare(source.bounds(), copy.bounds());
      } catch (TooManyKeys e) {
        slices *= 4;
      } catch (QuorumlogException e) {
        if (e.code() != ErrorCode.OFFSET_OUT_OF_RANGE || starts++ == MAX_STARTS) {
          throw e;
        }
      }
    }
  }

  private @Nullable Difference compare(Bounds there, Bounds here) {
    long start = Math.max(there.start(), here.start());
    long end = Math.min(there.end(), here.end());
    // Compaction goes no further than the first open transaction.
    long stable = compacted ? Math.max(start, Math.min(there.stable(), here.stable())) : start;
    List<Difference> found = new ArrayList<>();
    for (slice = 0; slice < slices && start < stable; slice++) {
      unreplaced.clear();
      Optional.ofNullable(walk(start, stable, Isolation.READ_COMMITTED, true))
          .ifPresentOrElse(found::add, () -> found.addAll(neverReplaced(stable)));
    }
    Optional.ofNullable(walk(stable, end, Isolation.READ_UNCOMMITTED, false)).ifPresent(found::add);
    if (here.end() >= there.end() && here.stable() < there.stable()) {
      found.add(new Difference(here.stable(), "a transaction has ended only at the source", true));
    }
    return found.stream().min(Comparator.comparingLong(Difference::offset)).orElse(null);
  }

  private @Nullable Difference walk(long start, long end, Isolation isolation, boolean thinned) {
    LogWalk theirs = source.walk(start, end, isolation);
    LogWalk ours = copy.walk(start, end, isolation);
    Batch there = theirs.next();
    Batch here = ours.next();
    while (there != null || here != null) {
      if (there != null && here != null && there.overlaps(here)) {
        if (!there.isSameAs(here) && !(thinned && there.isKinOf(here))) {
          return new Difference(firstOther(there, here, start), "the batches differ", false);
        }
        if (thinned && (!there.isSameAs(here) || !unreplaced.isEmpty())) {
          note(there.records(), here.records(), start);
        }
        there = theirs.next();
        here = ours.next();
      } else if (there != null
          && (here == null || there.header().baseOffset() < here.header().baseOffset())) {
        if (!thinned) {
          return lone(Math.max(start, there.header().baseOffset()), false);
        }
        note(there.records(), List.of(), start);
        there = theirs.next();
      } else if (here != null) {
        if (!thinned) {
          return lone(Math.max(start, here.header().baseOffset()), true);
        }
        note(List.of(), here.records(), start);
        here = ours.next();
      }
    }
    return null;
  }

  static Difference lone(long offset, boolean here) {
    return new Difference(offset, here ? "only the copy has it" : "only the source has it", false);
  }

  private static long firstOther(Batch there, Batch here, long start) {
    Set<LogRecord> others =
        Sets.symmetricDifference(Set.copyOf(there.records()), Set.copyOf(here.records()));
    return others.stream()
        .mapToLong(LogRecord::offset)
        .filter(offset -> offset >= start)
        .min()
        .orElse(Math.max(start, there.header().baseOffset()));
  }

  /** Takes the committed records that each side has of one batch. */
  private void note(List<LogRecord> there, List<LogRecord> here, long start) {
    var theirs = Maps.uniqueIndex(there, LogRecord::offset);
    var ours = Maps.uniqueIndex(here, LogRecord::offset);
    SortedMap<Long, LogRecord> all = new TreeMap<>(theirs);
    all.putAll(ours);
    for (LogRecord record : all.tailMap(start).values()) {
      long offset = record.offset();
      Long key = replace(record);
      if (key != null
          && record.value() != null
          && theirs.containsKey(offset) != ours.containsKey(offset)) {
        unreplaced.put(
            key,
            ours.containsKey(offset)
                ? new Difference(offset, "the source has deleted or aborted this record", true)
                : lone(offset, false));
      }
    }
    if (unreplaced.size() > maxKeys) {
      throw new TooManyKeys();
    }
  }

  /** Gives the hash of the record's key, if that is of this walk's slice. */
  private @Nullable Long replace(LogRecord record) {
    ByteString key = record.key();
    if (key == null) {
      return null;
    }
    long hash = Hashing.farmHashFingerprint64().hashBytes(key.toByteArray()).asLong();
    unreplaced.remove(hash);
    return Math.floorMod(hash, slices) == slice ? hash : null;
  }

  /** What replaces a record may lie beyond the offsets that both sides hold. */
  private Collection<Difference> neverReplaced(long from) {
    if (!unreplaced.isEmpty()) {
      long there = source.bounds().stable();
      long here = copy.bounds().stable();
      for (LogWalk rest :
          List.of(
              source.walk(from, there, Isolation.READ_COMMITTED),
              copy.walk(from, here, Isolation.READ_COMMITTED))) {
        for (Batch batch = rest.next(); batch != null; batch = rest.next()) {
          batch.records().forEach(this::replace);
        }
      }
    }
    return unreplaced.values().stream().min(Comparator.comparingLong(Difference::offset)).stream()
        .toList();
  }

  /**
   * Finds a transaction that is open in the copy, and whose marker the source may no longer have:
   * the producer's next marker would then decide it. A marker stays for as long as one of its
   * records does.
   */
  @Nullable Difference lostMarker(long sourceStart) {
    Bounds here = copy.bounds();
    long start = Math.max(sourceStart, here.stable());
    Map<Long, Long> open = new HashMap<>();
    LogWalk ours = copy.walk(start, here.end(), Isolation.READ_UNCOMMITTED);
    for (Batch batch = ours.next(); batch != null; batch = ours.next()) {
      BatchHeader header = batch.header();
      if (header.isMarker()) {
        open.remove(header.producerId());
      } else if (header.isTransactional() && header.recordCount() > 0) {
        open.putIfAbsent(header.producerId(), header.baseOffset());
      }
    }
    LogWalk theirs = source.walk(start, here.end(), Isolation.READ_UNCOMMITTED);
    for (Batch batch = theirs.next(); batch != null; batch = theirs.next()) {
      BatchHeader header = batch.header();
      if (header.recordCount() > 0
          && header.baseOffset() >= open.getOrDefault(header.producerId(), Long.MAX_VALUE)) {
        open.remove(header.producerId());
      }
    }
    return open.isEmpty()
        ? null
        : new Difference(
            Collections.min(open.values()), "the source has compacted a transaction away", true);
  }
}
