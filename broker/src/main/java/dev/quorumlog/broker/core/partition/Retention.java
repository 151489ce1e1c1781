package dev.quorumlog.broker.core.partition;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.settings.TopicSettings;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import org.jspecify.annotations.Nullable;

/**
 * The leader's decisions to delete the start of a log. Age is by the log's clock, so neither a
 * producer's timestamps nor a node's wall clock can pin or empty a log.
 */
final class Retention {

  /** A busy log is cut before the next check once it is this far, and an eighth, over its size. */
  private static final long MIN_OVERRUN_BYTES = 1 << 20;

  private final Partition partition;
  private final Replica replica;
  private long checkedAtBytes;
  private long freedBelowOffset;

  /** No stored batch is older. */
  private long oldestMillis;

  Retention(Partition partition) {
    this.partition = partition;
    replica = partition.replica();
  }

  /** The log has its first batch. Knowing its age spares the first check a read of the disk. */
  void began(long appendedAtMillis) {
    oldestMillis = appendedAtMillis;
  }

  boolean isOverrun() {
    TopicSettings settings = partition.settings();
    return settings != null
        && settings.delete()
        && settings.retentionBytes() >= 0
        && partition.applied().totalBytes() - checkedAtBytes
            > Math.max(MIN_OVERRUN_BYTES, settings.retentionBytes() / 8);
  }

  /** An offset of -1 stands for the end. Replies with the new start. */
  void deleteBefore(long offset, Reply<Long> reply) {
    replica.whenWritable(
        partition.proposals().deadline(),
        reply.after(
            leadership ->
                deleteBefore(leadership, offset == -1 ? partition.endOffset() : offset, reply)));
  }

  private void deleteBefore(Leadership leadership, long before, Reply<Long> reply) {
    Refusal refusal = checkDeletion(leadership, before);
    if (refusal != null) {
      reply.refuse(refusal);
      return;
    }
    LogRange range = partition.appliedRange();
    Reply<Long> applied = reply.after(index -> reply.done(partition.startOffset()));
    replica.readSynced(
        store -> Cut.before(store, range, at -> at.endOffset() > before),
        cut ->
            partition
                .proposals()
                .submit(
                    leadership,
                    new Command.Delete(cut.throughIndex(), cut.position(), before),
                    applied));
  }

  private @Nullable Refusal checkDeletion(Leadership leadership, long before) {
    TopicSettings settings = partition.settings();
    if (settings != null && settings.compact() && !settings.delete()) {
      return Refusals.of(
          ErrorCode.POLICY_VIOLATION,
          "Records of a compacted topic can be deleted only if its cleanup.policy includes delete.");
    }
    if (before < 0 || before > partition.endOffset()) {
      return Refusals.of(
          ErrorCode.OFFSET_OUT_OF_RANGE,
          "Offset %s is not in %s, which ends at %s."
              .formatted(before, replica, partition.endOffset()));
    }
    return leadership.shortage();
  }

  /** A closed copy starts where its source does. What lies below that start is only hidden. */
  private void freeHidden(Leadership leadership, Runnable then) {
    long start = partition.startOffset();
    if (start <= freedBelowOffset) {
      then.run();
      return;
    }
    LogRange range = partition.cleaner().cleanable(leadership, partition.firstIndex());
    replica.readSynced(
        store -> Cut.before(store, range, at -> at.endOffset() > start),
        cut -> {
          if (cut.position().totalBytes() > partition.state().getStartBytes()) {
            var order = new Command.Delete(cut.throughIndex(), cut.position(), start);
            partition.proposals().submit(leadership, order, then);
          } else {
            freedBelowOffset = start;
            then.run();
          }
        });
  }

  void check(Leadership leadership, TopicSettings settings, Runnable then) {
    checkedAtBytes = partition.applied().totalBytes();
    if (partition.isClosed()) {
      freeHidden(leadership, then);
      return;
    }
    long timeCut =
        settings.retentionMillis() < 0
            ? 0
            : replica.clock().nowMillis() - settings.retentionMillis();
    boolean tooBig =
        settings.retentionBytes() >= 0 && partition.sizeBytes() > settings.retentionBytes();
    if (!settings.delete() || (!tooBig && oldestMillis >= timeCut)) {
      then.run();
      return;
    }
    LogRange range = partition.cleaner().cleanable(leadership, partition.firstIndex());
    long excess = tooBig ? partition.applied().totalBytes() - settings.retentionBytes() : -1;
    boolean shrunk = tooBig && partition.state().getCompactThroughIndex() >= range.firstIndex();
    long ownClockIndex = partition.state().getOwnClockIndex();
    long wallMillis = replica.services().peers().earlyTimeMillis();
    replica.readSynced(
        store -> {
          long keepFrom =
              Math.min(
                  timeCut,
                  Cut.firstYoungByWall(
                      store, range, ownClockIndex, wallMillis, settings.retentionMillis()));
          long sizeCut =
              shrunk ? Cut.excessOfCompacted(store, range, settings.retentionBytes()) : excess;
          return Cut.before(
              store, range, at -> at.totalBytes() > sizeCut && at.appendedAtMillis() >= keepFrom);
        },
        cut -> {
          if (cut.position().endOffset() > partition.startOffset()) {
            partition.proposals().submit(leadership, cut.deletion(), then);
          } else {
            oldestMillis = cut.nextAppendedAtMillis();
            then.run();
          }
        });
  }
}
