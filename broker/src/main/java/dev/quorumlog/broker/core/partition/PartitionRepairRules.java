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
  private static final String REFUSED = "refused-copy/";

  /** Of one replica. A single copy may be larger. */
  private static final long MAX_REFUSED_BYTES = 16 << 20;

  /** Past this many, the oldest leave the loss report. */
  private static final int MAX_SKIPPED = 10_000;

  private final Partition partition;
  private final Replica replica;
  private final NavigableMap<Long, SkippedEntry> skipped = new TreeMap<>();

  /**
   * Peers' copies of damaged batches that {@link BatchRepair} could not safely use. A snapshot may
   * replace the peer's log, so each is kept in a row until its entry is repaired. If the operator
   * skips the entry, the copy takes its place instead of an empty batch.
   */
  private final Map<String, ByteString> refused;

  private CompactionProgress stored;

  PartitionRepairRules(Partition partition, NavigableMap<String, ByteString> rows) {
    this.partition = partition;
    replica = partition.replica();
    refused = new TreeMap<>(Slots.withPrefix(rows, REFUSED));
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
        head.kind() != Entry.Kind.RECORDS && head.index() <= replica.raft().log().base().index();
    if (unused) {
      replica.rewrites().remove(head.index());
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
    return refused.get(refusedKey(index, term));
  }

  /** The first copy that it is given stays. */
  @Override
  public boolean keepRefused(Entry head, ByteString copy) {
    String key = refusedKey(head.index(), head.term());
    if (!refused.containsKey(key)
        && refused.values().stream().mapToLong(ByteString::size).sum() < MAX_REFUSED_BYTES) {
      refused.put(key, copy);
      put(key, copy);
    }
    return refused.containsKey(key);
  }

  @Override
  public CompactionProgress compaction() {
    return stored.toBuilder()
        .setGeneration(replica.raft().generation())
        .setThroughIndex(partition.state().getCompactThroughIndex())
        .build();
  }

  /** A pass that had to leave a damaged entry alone can now do the rest. */
  @Override
  public void repaired(Entry head) {
    String key = refusedKey(head.index(), head.term());
    if (refused.remove(key) != null) {
      replica.disk().removeRow(replica.slot(), key);
    }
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
    replica.repairs().hurry(replica);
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
    replica.disk().removeRow(replica.slot(), SKIPPED + index);
  }

  private void save(CompactionProgress.Builder progress) {
    stored = progress.build();
    put(PROGRESS, stored.toByteString());
  }

  private void put(String key, ByteString value) {
    replica.disk().putRow(replica.slot(), key, value);
  }

  private static String refusedKey(long index, long term) {
    return REFUSED + index + "/" + term;
  }
}
