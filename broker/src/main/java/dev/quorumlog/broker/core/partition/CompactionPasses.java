package dev.quorumlog.broker.core.partition;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.settings.TopicSettings;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.CompactionHistory;
import dev.quorumlog.internal.CompactionHistory.Pass;
import dev.quorumlog.raft.RaftLog;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * When one replica finished its compaction passes, by its node's uptime. A tombstone's time begins
 * with the pass that removed the values before it, since until then a reader could still get one.
 * Each replica runs its passes at its own pace, so this is no part of a snapshot.
 */
final class CompactionPasses {
  private static final String ROW = "compactions";
  private static final int MAX_PASSES = 16;

  private final Partition partition;
  private CompactionHistory stored;

  CompactionPasses(Partition partition, Map<String, ByteString> rows) {
    this.partition = partition;
    stored = Stored.parse(CompactionHistory.parser(), rows.getOrDefault(ROW, ByteString.EMPTY));
  }

  /** What the compacted batches took up after the last pass. */
  long sizeBytes() {
    return stored.getSizeBytes();
  }

  /** The log's size or, once it is compacted, what the last pass left and what has come since. */
  long recordBytes() {
    if (partition.state().getCompactThroughIndex() < partition.firstIndex()) {
      return partition.sizeBytes();
    }
    RaftLog log = partition.replica().raft().log();
    long newer = log.lastPosition().totalBytes() - log.base().position().totalBytes();
    return Math.min(partition.sizeBytes(), Math.max(1, sizeBytes()) + newer);
  }

  /** The tombstones below this index have had their time. */
  long horizonIndex() {
    long uptimeMillis = partition.replica().clock().uptimeMillis();
    long horizon = 0;
    for (Pass pass : stored.getPassesList()) {
      if (uptimeMillis - pass.getUptimeMs() >= keepMillis()) {
        horizon = pass.getThroughIndex() + 1;
      }
    }
    return horizon;
  }

  /** Whether a tombstone is due, or this replica has compacted entries of no known age. */
  boolean needsAnother() {
    long through = partition.compactThroughIndex();
    return !partition.state().getCompactionPending()
        && through >= partition.firstIndex()
        && (through > stored.getThroughIndex()
            || (stored.getPassesCount() > 0 && stored.getFirstTombstoneIndex() < horizonIndex()));
  }

  /**
   * Notes a pass that has just finished. Passes within an eighth of a tombstone's time count as the
   * last of them, which bounds the list and only keeps a tombstone longer.
   */
  void add(long throughIndex, long firstTombstoneIndex, long sizeBytes) {
    Replica replica = partition.replica();
    List<Pass> passes = new ArrayList<>(stored.getPassesList());
    if (passes.isEmpty() || throughIndex > stored.getThroughIndex()) {
      int size = passes.size();
      if (size >= MAX_PASSES
          || (size >= 2
              && passes.get(size - 1).getUptimeMs() - passes.get(size - 2).getUptimeMs()
                  < keepMillis() / 8)) {
        passes.remove(size - 1);
      }
      long uptimeMillis = replica.clock().uptimeMillis();
      passes.add(Pass.newBuilder().setThroughIndex(throughIndex).setUptimeMs(uptimeMillis).build());
    }
    passes.removeIf(earlier -> earlier.getThroughIndex() < firstTombstoneIndex);
    stored =
        CompactionHistory.newBuilder()
            .setThroughIndex(throughIndex)
            .setSizeBytes(sizeBytes)
            .setFirstTombstoneIndex(firstTombstoneIndex)
            .addAllPasses(passes)
            .build();
    replica.disk().putRow(replica.slot(), ROW, stored.toByteString());
  }

  private long keepMillis() {
    TopicSettings settings = partition.settings();
    return settings == null ? Long.MAX_VALUE : settings.deleteRetentionMillis();
  }
}
