package dev.quorumlog.broker.core.partition;

import dev.quorumlog.broker.contract.settings.TopicSettings;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.LogRange;

/** Runs a log's retention and then its compaction, one check at a time. */
final class Cleaner {
  private final Partition partition;
  private final Retention retention;
  private boolean busy;

  Cleaner(Partition partition) {
    this.partition = partition;
    retention = new Retention(partition);
  }

  Retention retention() {
    return retention;
  }

  /**
   * Cleaning stays behind the followers that are in sync, which would otherwise need a snapshot.
   */
  LogRange cleanable(Leadership leadership, long firstIndex) {
    long lastIndex = Math.min(partition.appliedIndex(), leadership.leader().replicatedIndex());
    return new LogRange(partition.replica().slot(), firstIndex, lastIndex);
  }

  void check() {
    Leadership leadership = partition.replica().leadership();
    TopicSettings settings = partition.settings();
    if (settings != null && settings.compact() && partition.passes().needsAnother()) {
      partition.compactAgain();
    }
    if (!busy
        && leadership != null
        && settings != null
        && (partition.startOffset() < partition.endOffset() || partition.isClosed())) {
      busy = true;
      retention.check(
          leadership,
          settings,
          () -> CompactionPolicy.check(partition, leadership, settings, () -> busy = false));
    }
  }
}
