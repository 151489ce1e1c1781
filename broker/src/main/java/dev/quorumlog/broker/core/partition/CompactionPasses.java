package dev.quorumlog.broker.core.partition;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.CompactionHistory;
import dev.quorumlog.internal.CompactionHistory.Pass;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * When one replica finished its compaction passes, by its node's uptime. A tombstone's time begins
 * with the pass that removed the values before it, since until then a reader could still get one.
 * Each replica runs its passes at its own pace, so this is no part of a snapshot.
 */
record CompactionPasses(CompactionHistory stored) {
  static final String ROW = "compactions";

  private static final int MAX_PASSES = 16;

  static CompactionPasses in(Map<String, ByteString> rows) {
    return new CompactionPasses(
        Stored.parse(CompactionHistory.parser(), rows.getOrDefault(ROW, ByteString.EMPTY)));
  }

  /** The entries through this index have been compacted. */
  long throughIndex() {
    return stored.getThroughIndex();
  }

  /** What the compacted batches took up after the last pass. */
  long sizeBytes() {
    return stored.getSizeBytes();
  }

  /** The tombstones below this index have had their time. */
  long horizonIndex(long uptimeMillis, long keepMillis) {
    long horizon = 0;
    for (Pass pass : stored.getPassesList()) {
      if (uptimeMillis - pass.getUptimeMs() >= keepMillis) {
        horizon = pass.getThroughIndex() + 1;
      }
    }
    return horizon;
  }

  boolean hasTombstoneBelow(long index) {
    return stored.getPassesCount() > 0 && stored.getFirstTombstoneIndex() < index;
  }

  /**
   * With one more pass. Passes within an eighth of {@code keepMillis} count as the last of them,
   * which bounds the list and only keeps a tombstone longer.
   */
  CompactionPasses plus(Pass pass, long firstTombstoneIndex, long sizeBytes, long keepMillis) {
    List<Pass> passes = new ArrayList<>(stored.getPassesList());
    if (passes.isEmpty() || pass.getThroughIndex() > throughIndex()) {
      int size = passes.size();
      if (size >= MAX_PASSES
          || (size >= 2
              && passes.get(size - 1).getUptimeMs() - passes.get(size - 2).getUptimeMs()
                  < keepMillis / 8)) {
        passes.remove(size - 1);
      }
      passes.add(pass);
    }
    passes.removeIf(earlier -> earlier.getThroughIndex() < firstTombstoneIndex);
    return new CompactionPasses(
        CompactionHistory.newBuilder()
            .setThroughIndex(pass.getThroughIndex())
            .setSizeBytes(sizeBytes)
            .setFirstTombstoneIndex(firstTombstoneIndex)
            .addAllPasses(passes)
            .build());
  }
}
