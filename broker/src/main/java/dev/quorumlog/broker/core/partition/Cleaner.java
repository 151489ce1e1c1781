package dev.quorumlog.broker.core.partition;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.settings.TopicSettings;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.Cleaning;
import dev.quorumlog.internal.CompactionHistory;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The leader's decisions to delete or compact. Each is an entry in the log, so all replicas agree.
 * Only the end of a tombstone is each replica's own decision. Age is by the log's clock, so neither
 * a producer's timestamps nor a node's wall clock can pin or empty a log.
 */
final class Cleaner {
  private static final int TIMEOUT_MILLIS = 30_000;

  /** A busy log is cut before the next check once it is this far, and an eighth, over its size. */
  private static final long MIN_OVERRUN_BYTES = 1 << 20;

  /**
   * A compacted log smaller than this is worth compacting for any new record, at the usual ratio.
   */
  private static final long SMALL_LOG_BYTES = 8 << 20;

  private final Partition partition;
  private boolean busy;
  private long checkedAtBytes;

  /** No stored batch is older. */
  private long oldestMillis;

  private Passes passes;

  Cleaner(Partition partition, Passes passes) {
    this.partition = partition;
    this.passes = passes;
  }

  /** The log has its first batch. Knowing its age spares the first check a read of the disk. */
  void began(long appendedAtMillis) {
    oldestMillis = appendedAtMillis;
  }

  void grew() {
    TopicSettings settings = settings();
    if (settings != null && settings.delete() && settings.retentionBytes() >= 0) {
      long overrun = Math.max(MIN_OVERRUN_BYTES, settings.retentionBytes() / 8);
      if (partition.applied().totalBytes() - checkedAtBytes > overrun) {
        check();
      }
    }
  }

  /** This replica has finished a pass. */
  void compacted(long throughIndex, long firstTombstoneIndex, long sizeBytes) {
    var pass =
        CompactionHistory.Pass.newBuilder()
            .setThroughIndex(throughIndex)
            .setUptimeMs(replica().clock().uptimeMillis());
    passes = passes.plus(pass.build(), firstTombstoneIndex, sizeBytes, tombstoneMillis());
    replica()
        .services()
        .disk()
        .add(new Change.PutRow(replica().slot(), Passes.ROW, passes.stored().toByteString()));
  }

  /** The tombstones below this index may go. */
  long horizonIndex() {
    return passes.horizonIndex(replica().clock().uptimeMillis(), tombstoneMillis());
  }

  long compactedBytes() {
    return passes.sizeBytes();
  }

  void check() {
    Leadership leadership = replica().leadership();
    TopicSettings settings = settings();
    if (settings != null && settings.compact() && needsOwnPass()) {
      partition.compactAgain();
    }
    if (busy
        || leadership == null
        || settings == null
        || partition.startOffset() == partition.endOffset()) {
      return;
    }
    busy = true;
    checkedAtBytes = partition.applied().totalBytes();
    retain(leadership, settings, () -> compact(leadership, settings, () -> busy = false));
  }

  void deleteBefore(long offset, Reply<Long> reply) {
    replica()
        .whenWritable(
            replica().nowMillis() + TIMEOUT_MILLIS,
            reply.after(
                leadership -> {
                  long before = offset == -1 ? partition.endOffset() : offset;
                  Refusal refusal = checkDeletion(leadership, before);
                  if (refusal != null) {
                    reply.refuse(refusal);
                    return;
                  }
                  LogRange range = partition.appliedRange();
                  find(
                      store -> Cut.before(store, range, at -> at.endOffset() > before),
                      cut ->
                          order(
                              leadership,
                              cut.map(Cut::toOrder)
                                  .orElseGet(Cleaning::newBuilder)
                                  .setStartOffset(before),
                              reply.after(index -> reply.done(partition.startOffset()))));
                }));
  }

  private @Nullable Refusal checkDeletion(Leadership leadership, long before) {
    TopicSettings settings = settings();
    if (settings != null && settings.compact() && !settings.delete()) {
      return Refusals.of(
          ErrorCode.POLICY_VIOLATION,
          "Records of a compacted topic can be deleted only if its cleanup.policy includes delete.");
    }
    if (before < 0 || before > partition.endOffset()) {
      return Refusals.of(
          ErrorCode.OFFSET_OUT_OF_RANGE,
          "Offset %s is not in %s, which ends at %s."
              .formatted(before, replica(), partition.endOffset()));
    }
    return leadership.shortage();
  }

  private void retain(Leadership leadership, TopicSettings settings, Runnable then) {
    long timeCut = settings.retentionMillis() < 0 ? 0 : nowMillis() - settings.retentionMillis();
    boolean tooBig =
        settings.retentionBytes() >= 0 && partition.sizeBytes() > settings.retentionBytes();
    if (!settings.delete() || (!tooBig && oldestMillis >= timeCut)) {
      then.run();
      return;
    }
    LogRange range = cleanable(leadership, partition.firstIndex());
    long excess = tooBig ? partition.applied().totalBytes() - settings.retentionBytes() : -1;
    boolean shrunk = tooBig && partition.state().getCompactThroughIndex() >= range.firstIndex();
    long ownClockIndex = partition.state().getOwnClockIndex();
    long wallMillis = replica().services().peers().earlyTimeMillis();
    find(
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
        found -> {
          Cut cut = found.orElse(null);
          if (cut != null && cut.position().endOffset() > partition.startOffset()) {
            order(
                leadership, cut.toOrder().setStartOffset(cut.position().endOffset()), either(then));
          } else {
            oldestMillis = cut == null ? 0 : cut.nextAppendedAtMillis();
            then.run();
          }
        });
  }

  /** Whether a tombstone is due, or this replica has compacted entries of no known age. */
  private boolean needsOwnPass() {
    long through = partition.compactThroughIndex();
    return !partition.state().getCompactionPending()
        && through >= partition.firstIndex()
        && (through > passes.throughIndex() || passes.hasTombstoneBelow(horizonIndex()));
  }

  private long tombstoneMillis() {
    TopicSettings settings = settings();
    return settings == null ? Long.MAX_VALUE : settings.deleteRetentionMillis();
  }

  private void compact(Leadership leadership, TopicSettings settings, Runnable then) {
    long cleanBytes = replica().raft().log().base().position().totalBytes();
    long dirtyBytes = partition.applied().totalBytes() - cleanBytes;
    boolean worthIt =
        (passes.sizeBytes() < SMALL_LOG_BYTES && settings.minDirtyRatio() <= 0.5)
            || dirtyBytes >= settings.minDirtyRatio() * (dirtyBytes + passes.sizeBytes());
    if (!settings.compact()
        || partition.state().getCompactionPending()
        || partition.isSendingSnapshot()
        || dirtyBytes <= 0
        || (!worthIt && settings.maxCompactionLagMillis() == Long.MAX_VALUE)) {
      then.run();
      return;
    }
    LogRange range = cleanable(leadership, replica().raft().log().base().index() + 1);
    long youngFrom =
        settings.minCompactionLagMillis() == 0
            ? Long.MAX_VALUE
            : nowMillis() - settings.minCompactionLagMillis();
    long overdueThrough = nowMillis() - settings.maxCompactionLagMillis();
    find(
        store ->
            worthIt || Cut.firstStampAfter(store, range, cleanBytes) <= overdueThrough
                ? Cut.before(store, range, at -> at.appendedAtMillis() >= youngFrom)
                : null,
        found -> {
          Optional<Cut> cut =
              found.filter(
                  at ->
                      at.throughIndex() >= range.firstIndex()
                          && at.position().totalBytes() > cleanBytes);
          if (cut.isPresent()) {
            order(
                leadership,
                cut.get()
                    .toOrder()
                    .setTombstoneHorizonMs(nowMillis() - settings.deleteRetentionMillis()),
                either(then));
          } else {
            then.run();
          }
        });
  }

  /**
   * Cleaning stays behind the followers that are in sync, which would otherwise need a snapshot.
   */
  private LogRange cleanable(Leadership leadership, long firstIndex) {
    long lastIndex = Math.min(partition.appliedIndex(), leadership.leader().replicatedIndex());
    return new LogRange(replica().slot(), firstIndex, lastIndex);
  }

  private void find(Function<StoreReader, @Nullable Cut> search, Consumer<Optional<Cut>> then) {
    replica().readSynced(store -> Optional.ofNullable(search.apply(store)), then);
  }

  private void order(Leadership decidedBy, Cleaning.Builder order, Reply<Long> reply) {
    long deadline = replica().nowMillis() + TIMEOUT_MILLIS;
    replica()
        .whenWritable(
            deadline,
            reply.after(
                leadership -> {
                  if (leadership != decidedBy) {
                    reply.refuse(replica().explain().notLeader());
                    return;
                  }
                  Entry entry =
                      leadership.append(
                          Entry.Kind.COMMAND,
                          replica().raft().log().lastPosition(),
                          order.build().toByteString());
                  leadership.await(Leadership.Until.HELD, entry.index(), deadline, reply);
                }));
  }

  private static Reply<Long> either(Runnable then) {
    return Reply.of(index -> then.run(), refusal -> then.run());
  }

  private long nowMillis() {
    return replica().clock().nowMillis();
  }

  private @Nullable TopicSettings settings() {
    Topic topic = replica().services().metadata().topic(replica().group().topic());
    return topic == null ? null : topic.settings();
  }

  private Replica replica() {
    return partition.replica();
  }
}
