package dev.quorumlog.broker.core.partition;

import dev.quorumlog.broker.contract.settings.TopicSettings;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.Position;

/**
 * When a log is compacted. The leader orders how far, so all replicas agree. Only the end of a
 * tombstone is each replica's own decision.
 */
final class CompactionPolicy {
  /**
   * A compacted log smaller than this is worth compacting for any new record, at the usual ratio.
   */
  private static final long SMALL_LOG_BYTES = 8 << 20;

  private CompactionPolicy() {}

  static void check(
      Partition partition, Leadership leadership, TopicSettings settings, Runnable then) {
    Replica replica = partition.replica();
    long compactedBytes = partition.passes().sizeBytes();
    LogBase base = replica.raft().log().base();
    long cleanBytes = base.position().totalBytes();
    long dirtyBytes = partition.applied().totalBytes() - cleanBytes;
    boolean worthIt =
        (compactedBytes < SMALL_LOG_BYTES && settings.minDirtyRatio() <= 0.5)
            || dirtyBytes >= settings.minDirtyRatio() * (dirtyBytes + compactedBytes);
    if (!settings.compact()
        || partition.state().getCompactionPending()
        || partition.isSendingSnapshot()
        || dirtyBytes <= 0
        || (!worthIt && settings.maxCompactionLagMillis() == Long.MAX_VALUE)) {
      then.run();
      return;
    }
    LogRange range = partition.cleaner().cleanable(leadership, base.index() + 1);
    long now = replica.clock().nowMillis();
    long youngFrom =
        settings.minCompactionLagMillis() == 0
            ? Long.MAX_VALUE
            : now - settings.minCompactionLagMillis();
    long stableOffset = partition.stableOffset();
    long overdueThrough = now - settings.maxCompactionLagMillis();
    replica.readSynced(
        store ->
            worthIt || Cut.firstStampAfter(store, range, cleanBytes) <= overdueThrough
                ? Cut.before(
                    store,
                    range,
                    at -> at.appendedAtMillis() >= youngFrom || at.endOffset() > stableOffset)
                : new Cut(0, Position.START, 0),
        cut -> {
          if (cut.throughIndex() >= range.firstIndex()
              && cut.position().totalBytes() > cleanBytes) {
            var order =
                new Command.Compact(
                    cut.throughIndex(), cut.position(), now - settings.deleteRetentionMillis());
            partition.proposals().submit(leadership, order, then);
          } else {
            then.run();
          }
        });
  }
}
