package dev.quorumlog.broker.core.partition.read;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.RecoveryEpochs;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.replica.Damage;
import dev.quorumlog.broker.core.replica.EntryStart;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Repair;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One partition's part in a {@link Fetch}. */
final class PartitionFetch {
  enum Outlook {
    /** The result holds all that is committed, which may be nothing. */
    ALL_THERE_IS,
    /** The result is a refusal, or holds as much as it may. */
    WORTH_SENDING,
    ON_DISK,
    /** The first batch is damaged, and no good copy has been found yet. */
    AWAITS_REPAIR,
    /** The offset is not in this log, which only a leader that is sure of itself may say. */
    NEEDS_PROOF
  }

  private static final int DEFAULT_BYTES = 1 << 20;

  private final Reads reads;
  private final PartitionRead read;
  private final ReadResult.Builder result = ReadResult.newBuilder();
  private @Nullable Partition partition;
  private @Nullable Leadership proved;
  private @Nullable Refusal disproved;
  private @Nullable Repair repair;
  private @Nullable Visibility visibility;
  private ReadRole role = ReadRole.LEADER;
  private boolean awaitsRepair;
  private boolean hasCurrentMetadata;
  private long history;
  private int bytes;

  PartitionFetch(Reads reads, PartitionRead read) {
    this.reads = reads;
    this.read = read;
  }

  int bytes() {
    return bytes;
  }

  ReadResult result() {
    if (visibility != null) {
      visibility.applyTo(result, read.getAsStored());
    }
    return result.build();
  }

  /** Fills the result from memory, if it can. With {@code mustProgress}, one batch may overrun. */
  Outlook look(int roomBytes, boolean mustProgress) {
    result.clear();
    bytes = 0;
    awaitsRepair = false;
    try {
      if (disproved != null) {
        throw new RefusedException(disproved);
      }
      if (partition == null || partition.replica().isClosed()) {
        partition =
            reads.partitions().local(read.getTopic(), read.getTopicId(), read.getPartition());
      }
      return look(partition, Math.min(roomBytes, ownLimit()), mustProgress);
    } catch (RefusedException e) {
      result.setRefusal(e.refusal());
      return Outlook.WORTH_SENDING;
    }
  }

  void prove(Runnable then) {
    Replica replica = found().replica();
    if (isFromUnseenGeneration(replica)) {
      reads
          .router()
          .syncMetadata(proof(() -> hasCurrentMetadata = true, () -> unknownEpoch(replica), then));
      return;
    }
    Leadership leadership = Objects.requireNonNull(replica.leadership());
    leadership.confirm(
        replica.nowMillis() + ReadRole.CONFIRM_MILLIS,
        proof(() -> proved = leadership, replica.explain()::notLeader, then));
  }

  BatchRead diskRead() {
    Partition source = found();
    Replica replica = source.replica();
    history = replica.history();
    long lastIndex = Math.min(source.appliedIndex(), replica.raft().log().durableIndex());
    return new BatchRead(
        replica.slot(), source.firstIndex(), lastIndex, read.getOffset(), ownLimit());
  }

  /**
   * Takes what the disk gave, unless the log has changed under the read.
   *
   * @return whether it has nothing to send until an entry is repaired
   */
  boolean take(BatchRead.Found found) {
    Partition source = found();
    if (source.replica().history() != history) {
      result.setRefusal(source.replica().explain().notLeader());
    } else if (read.getOffset() < source.startOffset()) {
      result.setStartOffset(source.startOffset()).setRefusal(outOfRange(source));
    } else {
      found.batches().stream().takeWhile(this::reaches).forEach(result::addBatches);
      DamagedEntry damaged = found.damaged();
      if (damaged != null) {
        Replica replica = source.replica();
        Repair reported = replica.repairs().report(replica, replica.slot(), damaged);
        return found.batches().isEmpty() && stopAt(reported);
      }
    }
    return false;
  }

  void failRead() {
    result.setRefusal(Refusals.failedRead());
  }

  /** Whether the first search for a good copy of its first batch is still under way. */
  boolean expectsRepair() {
    return awaitsRepair && repair != null && repair.state() == Damage.State.REPAIRING;
  }

  /** The answer holds no batch at all, so the reader is told what it waits for. */
  void explainWait() {
    if (awaitsRepair && repair != null && !repair.isOver()) {
      result.setRefusal(repair.refusal());
    }
  }

  private boolean stopAt(@Nullable Repair reported) {
    repair = reported;
    if (reported == null) {
      failRead();
      return false;
    }
    found().replica().repairs().hurry(reported);
    awaitsRepair = true;
    if (reported.state() == Damage.State.LOST) {
      result.setRefusal(reported.refusal());
    }
    return true;
  }

  /** Drops the batches that do not fit, and returns the size of those that are left. */
  int trim(int roomBytes, boolean mustProgress) {
    List<ByteString> all = List.copyOf(result.getBatchesList());
    result.clearBatches();
    bytes = 0;
    for (ByteString batch : all) {
      if (!add(batch, roomBytes, mustProgress)) {
        break;
      }
    }
    return bytes;
  }

  private boolean reaches(ByteString batch) {
    return Objects.requireNonNull(visibility).reaches(BatchHeader.of(batch));
  }

  private boolean add(ByteString batch, int roomBytes, boolean mustProgress) {
    boolean fits = bytes + batch.size() <= roomBytes || (bytes == 0 && mustProgress);
    if (fits) {
      result.addBatches(batch);
      bytes += batch.size();
    }
    return fits;
  }

  void watch(Runnable watcher) {
    if (partition != null) {
      partition.watch(watcher);
    }
    if (awaitsRepair && repair != null) {
      repair.watch(watcher);
    }
  }

  void unwatch(Runnable watcher) {
    if (partition != null) {
      partition.unwatch(watcher);
    }
    if (repair != null) {
      repair.unwatch(watcher);
    }
  }

  private Outlook look(Partition source, int roomBytes, boolean mustProgress) {
    Replica replica = source.replica();
    RaftLog log = replica.raft().log();
    role = ReadRole.of(replica, read);
    long offset = read.getOffset();
    Visibility visible = Visibility.of(source, read.getIsolation());
    visibility = visible;
    result
        .setStartOffset(source.startOffset())
        .setEndOffset(source.endOffset())
        .setStableOffset(source.stableOffset())
        .setEndIsLowerBound(role != ReadRole.LEADER);
    if (isFromUnseenGeneration(replica)) {
      return judgeUnseenGeneration(replica);
    }
    if (offset < source.startOffset()) {
      throw new RefusedException(outOfRange(source));
    }
    EpochEnd next =
        read.hasLastEpoch() && read.getLastEpoch() >= 0
            ? EpochEnd.of(replica, read.getLastEpoch())
            : null;
    boolean diverged = next != null && next.offset() < offset;
    if (diverged || offset > log.lastPosition().endOffset()) {
      if (role == ReadRole.SURVIVOR) {
        return Outlook.ALL_THERE_IS;
      }
      if (role == ReadRole.FOLLOWER) {
        throw new RefusedException(replica.explain().notLeader());
      }
      if (proved != replica.leadership()) {
        return Outlook.NEEDS_PROOF;
      }
      if (next == null || !diverged) {
        throw new RefusedException(outOfRange(source));
      }
      result.setTruncatedAt(next.offset()).setLastEpoch(next.epoch());
      throw new RefusedException(
          ErrorCode.LOG_TRUNCATED,
          "An unclean election replaced the records of %s from offset %s on."
              .formatted(replica, next.offset()));
    }
    NearestRack.choose(replica, read).ifPresent(result::setPreferredReplica);
    if (result.hasPreferredReplica()) {
      return Outlook.WORTH_SENDING;
    }
    if (offset >= visible.endOffset()) {
      if (!read.hasLastEpoch() && offset == source.endOffset() && role == ReadRole.LEADER) {
        result.setLastEpoch((int) log.termAt(source.appliedIndex()));
      }
      return Outlook.ALL_THERE_IS;
    }
    if (repair != null && !repair.isOver()) {
      if (repair.state() == Damage.State.LOST) {
        throw new RefusedException(repair.refusal());
      }
      awaitsRepair = true;
      return Outlook.AWAITS_REPAIR;
    }
    if (log.tailIndex() > source.appliedIndex()
        || offset < EntryStart.offset(log.entry(log.tailIndex()))) {
      return Outlook.ON_DISK;
    }
    return takeFromMemory(log, source.appliedIndex(), visible.endOffset(), roomBytes, mustProgress);
  }

  private boolean isFromUnseenGeneration(Replica replica) {
    return Terms.generationOf(Math.max(0, read.getLastEpoch()))
        > Terms.generationOf(replica.raft().log().lastTerm());
  }

  /**
   * Either this copy has missed an unclean election, and may hold the very records that it
   * discarded, or the epoch is from an earlier topic of this name. Only the controller can tell.
   */
  private Outlook judgeUnseenGeneration(Replica replica) {
    ClusterMetadata metadata = replica.services().metadata();
    int generation = Terms.generationOf(read.getLastEpoch());
    // A controller that `cluster recover` has overridden unawares cannot tell either.
    if (role != ReadRole.LEADER
        || generation <= metadata.partition(replica.group()).getGeneration()
        || RecoveryEpochs.of(generation) > metadata.cluster().getRecoveryEpoch()) {
      throw new RefusedException(unknownEpoch(replica));
    }
    if (!hasCurrentMetadata) {
      return Outlook.NEEDS_PROOF;
    }
    throw new RefusedException(
        ErrorCode.OFFSET_OUT_OF_RANGE,
        "%s has never had leader epoch %d, so offset %d is from another history."
            .formatted(replica, read.getLastEpoch(), read.getOffset()));
  }

  private Reply<Long> proof(Runnable ifProved, Supplier<Refusal> ifNot, Runnable then) {
    return Reply.of(
        index -> {
          ifProved.run();
          then.run();
        },
        refusal -> {
          disproved = ifNot.get();
          then.run();
        });
  }

  private Refusal unknownEpoch(Replica replica) {
    return Refusals.of(
        ErrorCode.UNKNOWN_LEADER_EPOCH,
        "Leader epoch %d follows an unclean election that this copy of %s has not seen. Try again."
            .formatted(read.getLastEpoch(), replica));
  }

  private Outlook takeFromMemory(
      RaftLog log, long lastIndex, long endOffset, int roomBytes, boolean mustProgress) {
    long low = log.tailIndex();
    for (long high = lastIndex; low < high; ) {
      long middle = (low + high) >>> 1;
      if (log.entry(middle).position().endOffset() > read.getOffset()) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    for (long index = low; index <= lastIndex; index++) {
      Entry entry = log.entry(index);
      if (entry.position().endOffset() > endOffset) {
        break;
      }
      if (entry.isDamaged()) {
        return bytes > 0 ? Outlook.WORTH_SENDING : Outlook.ON_DISK;
      }
      if (entry.kind() == Entry.Kind.RECORDS && !add(entry.payload(), roomBytes, mustProgress)) {
        return Outlook.WORTH_SENDING;
      }
    }
    return Outlook.ALL_THERE_IS;
  }

  private Refusal outOfRange(Partition source) {
    if (role == ReadRole.FOLLOWER) {
      return source.replica().explain().notLeader();
    }
    return Refusals.of(
        ErrorCode.OFFSET_OUT_OF_RANGE,
        "Offset %s is not in %s, which starts at %s and ends at %s."
            .formatted(
                read.getOffset(), source.replica(), source.startOffset(), source.endOffset()));
  }

  private int ownLimit() {
    return read.getMaxBytes() <= 0 ? DEFAULT_BYTES : read.getMaxBytes();
  }

  private Partition found() {
    return Objects.requireNonNull(partition);
  }
}
