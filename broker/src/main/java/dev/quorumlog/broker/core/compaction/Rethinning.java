package dev.quorumlog.broker.core.compaction;

import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.partition.transaction.Outcomes;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Thins a peer's copy of a batch as this replica had thinned its own, which is now damaged. The
 * header that is left tells how many records it kept, and its CRC tells which.
 *
 * <p>Most of the missing records have a later one of their key in the log. The rest went with
 * tombstones that are gone themselves, and can only be found by trying.
 */
public final class Rethinning {
  private static final int STEP_BYTES = 1 << 20;

  /** Few enough that a CRC of 32 bits does not match by chance. */
  private static final int MAX_TRIES = 2000;

  private static final int MAX_TRIED_BYTES = 64 << 20;

  private final long slot;
  private final Entry head;
  private final ByteString copy;
  private final long throughIndex;
  private final Outcomes outcomes;

  /** The copy's record of each key that no later one is known to supersede. */
  private final Map<ByteString, Long> standing = new LinkedHashMap<>();

  /** In the order of the records that supersede them, which is how passes remove them. */
  private final Set<Long> superseded = new LinkedHashSet<>();

  private final Set<Long> tombstones = new LinkedHashSet<>();
  private long nextIndex;
  private int triesLeft;

  /**
   * What a copy comes to.
   *
   * @param exact whether these are the very bytes that were damaged. If not, the batch is the copy
   *     without the records that this log supersedes.
   */
  public record Result(ByteString batch, boolean exact) {}

  /**
   * Plans the work.
   *
   * @param copy a batch whose CRC has been checked
   * @param throughIndex how far this replica may have compacted
   */
  public Rethinning(long slot, Entry head, ByteString copy, long throughIndex, Outcomes outcomes) {
    this.outcomes = outcomes;
    this.slot = slot;
    this.head = head;
    this.copy = copy;
    this.throughIndex = throughIndex;
    nextIndex = head.index();
    triesLeft = Math.max(4, Math.min(MAX_TRIES, MAX_TRIED_BYTES / copy.size()));
  }

  /** Reads about 1 MiB of the log, and gives the result after the last step. */
  public Optional<Result> step(StoreReader store) {
    if (nextIndex == head.index()) {
      Batches.forEach(copy, this::noteOwn);
      nextIndex++;
    }
    Entries found = store.entries(slot, nextIndex, throughIndex, STEP_BYTES);
    for (Entry entry : found.intact()) {
      if (entry.kind() == Entry.Kind.RECORDS && outcomes.stands(BatchHeader.of(entry.payload()))) {
        Batches.forEach(entry.payload(), this::noteLater);
      }
      nextIndex = entry.index() + 1;
    }
    DamagedEntry damaged = found.damaged();
    if (damaged != null) {
      nextIndex = damaged.head().index() + 1;
    }
    boolean more = (damaged != null || !found.intact().isEmpty()) && nextIndex <= throughIndex;
    return more && !standing.isEmpty() ? Optional.empty() : Optional.of(result());
  }

  private void noteOwn(LogRecord record) {
    noteLater(record);
    ByteString key = record.key();
    if (key != null) {
      standing.put(key, record.offset());
      if (record.value() == null) {
        tombstones.add(record.offset());
      }
    }
  }

  private void noteLater(LogRecord record) {
    Long earlier = record.key() == null ? null : standing.remove(record.key());
    if (earlier != null) {
      superseded.add(earlier);
      tombstones.remove(earlier);
    }
  }

  private Result result() {
    int excess = BatchHeader.of(copy).recordCount() - BatchHeader.of(head.payload()).recordCount();
    List<Long> others = new ArrayList<>(standing.values());
    Set<Long> expired = Sets.union(superseded, tombstones);
    List<Long> values = others.stream().filter(offset -> !tombstones.contains(offset)).toList();
    ByteString exact =
        search(new LinkedHashSet<>(), List.copyOf(expired), excess, 1)
            .or(() -> search(new LinkedHashSet<>(expired), values, excess, triesLeft / 3))
            .or(() -> search(new LinkedHashSet<>(superseded), others, excess, triesLeft / 2))
            .or(
                () ->
                    search(
                        new LinkedHashSet<>(),
                        Stream.concat(superseded.stream(), others.stream()).toList(),
                        excess,
                        triesLeft))
            .orElse(null);
    return exact == null ? new Result(without(superseded), false) : new Result(exact, true);
  }

  /** Tries the ways to make {@code dropped} up to that size from a pool, its first ones first. */
  private Optional<ByteString> search(Set<Long> dropped, List<Long> pool, int size, int maxTries) {
    int wanted = size - dropped.size();
    if (wanted < 0 || wanted > pool.size()) {
      return Optional.empty();
    }
    int[] picks = IntStream.range(0, wanted).toArray();
    for (int tries = 0; tries < Math.max(1, maxTries); tries++, triesLeft--) {
      Set<Long> all = new LinkedHashSet<>(dropped);
      Arrays.stream(picks).forEach(pick -> all.add(pool.get(pick)));
      ByteString thinned = without(all);
      if (thinned.startsWith(head.payload())) {
        return Optional.of(thinned);
      }
      if (!advance(picks, pool.size())) {
        break;
      }
    }
    return Optional.empty();
  }

  /** Moves to the next combination, if there is one. */
  private static boolean advance(int[] picks, int poolSize) {
    for (int i = picks.length - 1; i >= 0; i--) {
      if (picks[i] < poolSize - picks.length + i) {
        picks[i]++;
        for (int j = i + 1; j < picks.length; j++) {
          picks[j] = picks[j - 1] + 1;
        }
        return true;
      }
    }
    return false;
  }

  private ByteString without(Set<Long> offsets) {
    return Batches.retain(copy, record -> !offsets.contains(record.offset()));
  }
}
