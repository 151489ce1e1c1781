package dev.quorumlog.broker.core.partition;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.host.Slots;
import dev.quorumlog.broker.core.replica.RepairRules;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.CompactionProgress;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.internal.SkippedEntry;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.DamagedEntry;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What a partition keeps for its repairs: which entries the operator has given up, and enough about
 * its compaction to tell whether another replica's thinner or fuller copy is safe to take.
 */
public final class PartitionRepairRules implements RepairRules {
  private static final String PROGRESS = "compaction-progress";
  private static final String SKIPPED = "skipped/";

  /** Past this many, the oldest leave the loss report. */
  private static final int MAX_SKIPPED = 10_000;

  private final Partition partition;
  private final NavigableMap<Long, SkippedEntry> skipped = new TreeMap<>();
  private final RefusedCopies refused;
  private CompactionProgress stored;

  PartitionRepairRules(Partition partition, NavigableMap<String, ByteString> rows) {
    this.partition = partition;
    refused = new RefusedCopies(partition.replica(), rows);
    stored =
        Stored.parse(CompactionProgress.parser(), rows.getOrDefault(PROGRESS, ByteString.EMPTY));
    for (ByteString row : Slots.withPrefix(rows, SKIPPED).values()) {
      SkippedEntry entry = Stored.parse(SkippedEntry.parser(), row);
      skipped.put(entry.getIndex(), entry);
    }
  }

  /** The entries that consumers have been let past, oldest first. */
  public List<SkippedEntry> skipped() {
    return List.copyOf(skipped.values());
  }

  @Override
  public long firstIndex() {
    return partition.firstIndex();
  }

  @Override
  public boolean discard(Entry head) {
    boolean unused =
        head.kind() != Entry.Kind.RECORDS && head.index() <= replica().raft().log().base().index();
    if (unused) {
      replica().rewrites().remove(head.index());
    }
    return unused;
  }

  @Override
  public boolean isSkipped(long index, long term) {
    SkippedEntry entry = skipped.get(index);
    return entry != null && entry.getTerm() == term;
  }

  @Override
  public void repairFrom(
      DamagedEntry damaged, int peer, EntryResponse answer, Consumer<Outcome> then) {
    new BatchRepair(partition, damaged.head(), peer, answer, then).start();
  }

  @Override
  public @Nullable ByteString refusedCopy(long index, long term) {
    return refused.get(index, term);
  }

  @Override
  public boolean keepRefused(Entry head, ByteString copy) {
    return refused.keep(head, copy);
  }

  @Override
  public CompactionProgress compaction() {
    return stored.toBuilder()
        .setGeneration(replica().raft().generation())
        .setThroughIndex(partition.state().getCompactThroughIndex())
        .build();
  }

  /** A pass that had to leave a damaged entry alone can now do the rest. */
  @Override
  public void repaired(Entry head) {
    refused.drop(head);
    if (stored.getCleanThroughIndex() < partition.compactThroughIndex()) {
      partition.compactAgain();
    }
  }

  /** Applies the operator's order. Each replica empties its copy once no good one can be found. */
  void skip(SkippedEntry entry) {
    skipped.put(entry.getIndex(), entry);
    put(SKIPPED + entry.getIndex(), entry.toByteString());
    if (skipped.size() > MAX_SKIPPED) {
      forget(skipped.firstKey());
    }
    replica().repairs().hurry(replica());
  }

  /** An override has discarded the entries after an index. */
  void forgetAfter(long index) {
    List.copyOf(skipped.tailMap(index, false).keySet()).forEach(this::forget);
  }

  /** Must be called in the same turn as the changes that remove the tombstones. */
  void purged(long index) {
    if (index > stored.getPurgedThroughIndex()) {
      save(stored.toBuilder().setPurgedThroughIndex(index));
    }
  }

  long cleanThroughIndex() {
    return stored.getCleanThroughIndex();
  }

  void compactedCleanly(long throughIndex) {
    if (throughIndex > stored.getCleanThroughIndex()) {
      save(stored.toBuilder().setCleanThroughIndex(throughIndex));
    }
  }

  void copyRowsTo(Map<String, ByteString> rows) {
    if (stored.getSerializedSize() > 0) {
      rows.put(PROGRESS, stored.toByteString());
    }
    skipped.forEach((index, entry) -> rows.put(SKIPPED + index, entry.toByteString()));
  }

  private void forget(long index) {
    skipped.remove(index);
    replica().services().disk().add(new Change.RemoveRow(replica().slot(), SKIPPED + index));
  }

  private void save(CompactionProgress.Builder progress) {
    stored = progress.build();
    put(PROGRESS, stored.toByteString());
  }

  private void put(String key, ByteString value) {
    replica().services().disk().add(new Change.PutRow(replica().slot(), key, value));
  }

  private Replica replica() {
    return partition.replica();
  }
}
