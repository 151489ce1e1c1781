package dev.quorumlog.broker.core.compaction;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.partition.transaction.Outcomes;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Compacts a committed range of one log, a bounded step at a time.
 *
 * <p>A round maps keys to their last offsets until the map is full, then rewrites the log from its
 * start up to there. Rewriting goes in index order, so a tombstone outlives every older record of
 * its key, and the pass can be abandoned after any step.
 *
 * <p>Entries keep their index, term and position, and records their offsets. Keyless records stay.
 * Entries without records go, except the last batch of the range, whose header takes a consumer to
 * the end. The log's prefix may be truncated meanwhile; the caller must then drop any change to an
 * entry that is gone.
 *
 * <p>Aborted records go, and supersede nothing. A marker stays while its transaction has a batch,
 * and is then treated as a tombstone.
 *
 * <p>A damaged entry is left as it is. Its keys are unknown, so from then on the pass removes no
 * tombstone: that might be all that hides one of the entry's values once it is repaired.
 */
public final class CompactionPass {
  /** The keys of one round, which take 24 MiB of heap. */
  private static final int MAX_KEYS = 3 << 18;

  private static final int STEP_BYTES = 1 << 20;

  /** What a record counts for besides its key and value. */
  private static final int RECORD_BYTES = 16;

  private static final long ALL_MAPPED = Long.MAX_VALUE;

  private enum Phase {
    MAP,
    REWRITE,
    DONE
  }

  private final long slot;
  private final long firstIndex;
  private final long throughIndex;
  private final long horizonIndex;
  private final Outcomes outcomes;
  private final int maxKeys;
  private final int stepBytes;

  /** The producers that this round has left a transactional batch of since their last marker. */
  private final Set<Long> unmarked = new LinkedHashSet<>();

  private long endOffset;
  private Phase phase;
  private long nextIndex;
  private LastOffsets lastOffsets;

  /** The first record that the previous round had no room for. */
  private long roundFirstOffset;

  /** The first record that this round had no room for. */
  private long unmappedOffset = ALL_MAPPED;

  private long lastBatchIndex = -1;
  private boolean startsTheLog;
  private boolean metDamage;
  private @Nullable DamagedEntry damaged;
  private long purgedIndex;
  private long firstTombstoneIndex = Long.MAX_VALUE;

  /** Bytes of records that this step has looked at; compressed, they may be many times its read. */
  private long inflatedBytes;

  /**
   * Plans a pass over the entries from {@code firstIndex} through {@code throughIndex}.
   *
   * @param horizonIndex tombstones in entries below this one go, provided that the store holds no
   *     entry below {@code firstIndex}
   */
  public CompactionPass(
      long slot, long firstIndex, long throughIndex, long horizonIndex, Outcomes outcomes) {
    this(slot, firstIndex, throughIndex, horizonIndex, outcomes, MAX_KEYS, STEP_BYTES);
  }

  CompactionPass(
      long slot,
      long firstIndex,
      long throughIndex,
      long horizonIndex,
      Outcomes outcomes,
      int maxKeys,
      int stepBytes) {
    checkArgument(maxKeys > 0, "A round must have room for a key");
    this.slot = slot;
    this.firstIndex = firstIndex;
    this.throughIndex = throughIndex;
    this.horizonIndex = horizonIndex;
    this.outcomes = outcomes;
    this.maxKeys = maxKeys;
    this.stepBytes = stepBytes;
    this.lastOffsets = new LastOffsets(maxKeys);
    this.nextIndex = firstIndex;
    this.phase = firstIndex > throughIndex ? Phase.DONE : Phase.MAP;
  }

  /** Reads about 1 MiB. Its changes, often none, must be synced before the next step. */
  public List<Change> step(StoreReader store) {
    inflatedBytes = 0;
    damaged = null;
    return switch (phase) {
      case MAP -> {
        map(store);
        yield List.of();
      }
      case REWRITE -> rewrite(store);
      case DONE -> List.of();
    };
  }

  public boolean isDone() {
    return phase == Phase.DONE;
  }

  /**
   * Once the pass is done, the entry of the first tombstone that is left in the range, or {@link
   * Long#MAX_VALUE} if none is.
   */
  public long firstTombstoneIndex() {
    return metDamage ? Long.MAX_VALUE : firstTombstoneIndex;
  }

  /** The damaged entry that the last step passed over, if any. */
  public @Nullable DamagedEntry damaged() {
    return damaged;
  }

  public boolean hasMetDamage() {
    return metDamage;
  }

  /** The last entry that the steps so far take an expired tombstone from; 0 if none. */
  public long purgedIndex() {
    return purgedIndex;
  }

  /** Once the pass is done, and unless it met damage, no aborted record is left below this. */
  public long endOffset() {
    return endOffset;
  }

  /** The next entries. A damaged one takes a step of its own, and gives none. */
  private List<Entry> read(StoreReader store, long lastIndex) {
    Entries found = store.entries(slot, nextIndex, lastIndex, stepBytes);
    DamagedEntry unread = found.damaged();
    if (unread != null && found.intact().isEmpty()) {
      damaged = unread;
      metDamage = true;
      nextIndex = unread.head().index() + 1;
    }
    return found.intact();
  }

  private void map(StoreReader store) {
    boolean nothingBefore = store.heads(slot, 0, firstIndex - 1, 1).isEmpty();
    List<Entry> entries = read(store, throughIndex);
    for (Entry entry : entries) {
      if (entry.kind() == Entry.Kind.RECORDS) {
        lastBatchIndex = entry.index();
        if (outcomes.stands(BatchHeader.of(entry.payload()))) {
          Batches.forEach(entry.payload(), this::mapRecord);
        }
      }
      nextIndex = entry.index() + 1;
      if (unmappedOffset != ALL_MAPPED || isStepSpent()) {
        break;
      }
    }
    if ((entries.isEmpty() && damaged == null)
        || nextIndex > throughIndex
        || unmappedOffset != ALL_MAPPED) {
      phase = Phase.REWRITE;
      nextIndex = firstIndex;
      startsTheLog = nothingBefore;
      unmarked.clear();
      firstTombstoneIndex = Long.MAX_VALUE;
    }
  }

  private void mapRecord(LogRecord record) {
    count(record);
    ByteString key = record.key();
    boolean inRound = record.offset() >= roundFirstOffset && record.offset() < unmappedOffset;
    if (key != null && inRound && !lastOffsets.put(key, record.offset())) {
      unmappedOffset = record.offset();
    }
  }

  private List<Change> rewrite(StoreReader store) {
    long lastIndex = unmappedOffset == ALL_MAPPED ? throughIndex : lastBatchIndex;
    List<Entry> entries = read(store, lastIndex);
    List<Change> changes = new ArrayList<>();
    for (Entry entry : entries) {
      thin(entry, changes);
      endOffset = entry.position().endOffset();
      nextIndex = entry.index() + 1;
      if (isStepSpent()) {
        break;
      }
    }
    if ((entries.isEmpty() && damaged == null) || nextIndex > lastIndex) {
      endRound();
    }
    return changes;
  }

  private void thin(Entry entry, List<Change> changes) {
    if (entry.kind() != Entry.Kind.RECORDS) {
      changes.add(new Change.RemoveEntry(slot, entry.index()));
      return;
    }
    BatchHeader header = BatchHeader.of(entry.payload());
    if (header.isMarker()) {
      boolean needed = unmarked.remove(header.producerId()) || entry.index() == lastBatchIndex;
      if (!needed && !keepsTombstone(entry.index())) {
        changes.add(new Change.RemoveEntry(slot, entry.index()));
      }
      return;
    }
    ByteString thinned = thinned(entry, header);
    int left = BatchHeader.of(thinned).recordCount();
    if (left == 0 && entry.index() != lastBatchIndex) {
      changes.add(new Change.RemoveEntry(slot, entry.index()));
      return;
    }
    if (header.isTransactional()) {
      unmarked.add(header.producerId());
    }
    if (left < header.recordCount()) {
      changes.add(new Change.PutEntry(slot, entry.withPayload(thinned)));
    }
  }

  private ByteString thinned(Entry entry, BatchHeader header) {
    if (entry.index() == lastBatchIndex && header.lastOffset() == 0) {
      // kafka-python 2.0 cannot pass an emptied batch that ends at 0. Kafka would keep it too.
      return entry.payload();
    }
    if (outcomes.isAborted(header)) {
      return Batches.emptied(entry.payload());
    }
    return outcomes.stands(header)
        ? Batches.retain(entry.payload(), record -> keeps(record, entry.index()))
        : entry.payload();
  }

  private boolean keeps(LogRecord record, long index) {
    count(record);
    ByteString key = record.key();
    if (key == null || record.offset() >= unmappedOffset) {
      return true;
    }
    if (lastOffsets.get(key) > record.offset()) {
      return false;
    }
    return record.value() != null || keepsTombstone(index);
  }

  private boolean keepsTombstone(long index) {
    if (startsTheLog && !metDamage && index < horizonIndex) {
      purgedIndex = Math.max(purgedIndex, index);
      return false;
    }
    firstTombstoneIndex = Math.min(firstTombstoneIndex, index);
    return true;
  }

  private void endRound() {
    phase = unmappedOffset == ALL_MAPPED ? Phase.DONE : Phase.MAP;
    lastOffsets = new LastOffsets(maxKeys);
    nextIndex = lastBatchIndex;
    roundFirstOffset = unmappedOffset;
    unmappedOffset = ALL_MAPPED;
  }

  private void count(LogRecord record) {
    ByteString key = record.key();
    ByteString value = record.value();
    inflatedBytes += RECORD_BYTES;
    inflatedBytes += key == null ? 0 : key.size();
    inflatedBytes += value == null ? 0 : value.size();
  }

  private boolean isStepSpent() {
    return inflatedBytes >= 4L * stepBytes;
  }
}
