package dev.quorumlog.broker.core.partition;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.compaction.Rethinning;
import dev.quorumlog.broker.core.replica.RepairRules.Outcome;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.CompactionProgress;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.CorruptBatchException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Repairs a batch from a peer's copy, which compaction may have left fuller or thinner than the
 * damaged one. Every key keeps its last value, and no deleted key comes back. A copy that cannot
 * promise that is refused, but kept; it may do once both replicas have compacted equally far.
 */
final class BatchRepair {
  private final Partition partition;
  private final Replica replica;
  private final Entry head;
  private final int peer;
  private final EntryResponse answer;
  private final Consumer<Outcome> then;
  private final long history;

  BatchRepair(
      Partition partition, Entry head, int peer, EntryResponse answer, Consumer<Outcome> then) {
    this.partition = partition;
    this.head = head;
    this.peer = peer;
    this.answer = answer;
    this.then = then;
    replica = partition.replica();
    history = replica.history();
  }

  /** Whether this log holds every record for the sake of which that replica has removed others. */
  static boolean covers(Partition partition, CompactionProgress peer) {
    return peer.getGeneration() == partition.replica().raft().generation()
        && peer.getThroughIndex() <= partition.compactThroughIndex();
  }

  /** Whether these bytes are a sound batch that spans the offsets of that one. */
  static boolean isCopyOf(Entry head, ByteString batch) {
    try {
      Batches.forEach(batch, record -> {});
    } catch (CorruptBatchException e) {
      return false;
    }
    BatchHeader own = BatchHeader.of(head.payload());
    BatchHeader other = BatchHeader.of(batch);
    return own.baseOffset() == other.baseOffset()
        && own.lastOffset() == other.lastOffset()
        && own.leaderEpoch() == other.leaderEpoch();
  }

  void start() {
    ByteString copy = answer.getPayload();
    if (answer.getHolding() == EntryResponse.Holding.COMPACTED) {
      takeThinner(null);
    } else {
      // The check may have to inflate the batch, which is no work for the loop.
      replica.read(store -> isCopyOf(head, copy), sound -> checked(copy, sound));
    }
  }

  private void checked(ByteString copy, boolean sound) {
    if (!sound) {
      refuse(null);
    } else if (copy.startsWith(head.payload())) {
      write(copy);
    } else if (isThinned(head.payload())) {
      rethin(
          new Rethinning(
              replica.slot(),
              head,
              copy,
              partition.compactThroughIndex(),
              partition.transactions().outcomes()));
    } else {
      takeThinner(copy);
    }
  }

  private void rethin(Rethinning work) {
    replica.read(
        work::step,
        step -> {
          if (step.isEmpty()) {
            rethin(work);
          } else if (step.get().exact()) {
            write(step.get().batch());
          } else if (mayHoldDeletedKey()) {
            refuse(step.get().batch());
          } else if (isThinned(answer.getPayload())) {
            takeThinner(step.get().batch());
          } else {
            write(step.get().batch());
          }
        });
  }

  /** A value whose tombstone is gone from this log would never be removed again. */
  private boolean mayHoldDeletedKey() {
    long purged = partition.repairRules().compaction().getPurgedThroughIndex();
    return purged >= head.index() && answer.getCompaction().getCleanThroughIndex() < purged;
  }

  private void takeThinner(@Nullable ByteString batch) {
    CompactionProgress theirs = answer.getCompaction();
    if (!answer.hasCompaction()
        || !covers(partition, theirs)
        || head.index() > partition.compactThroughIndex()) {
      refuse(batch);
    } else if (theirs.getPurgedThroughIndex() < head.index()) {
      write(batch);
    } else {
      // The copy may lack a tombstone whose key still has older values here.
      Consumer<Boolean> thinned =
          done -> {
            if (done) {
              write(batch);
            } else {
              refuse(batch);
            }
          };
      new PrefixThinning(partition, peer, head.index(), thinned).start();
    }
  }

  private void write(@Nullable ByteString batch) {
    boolean stillThere = isStillThere();
    if (stillThere && batch == null) {
      replica.rewrites().remove(head.index());
    } else if (stillThere && batch != null) {
      replica.rewrites().put(head.withPayload(batch));
    }
    then.accept(stillThere ? Outcome.REPAIRED : Outcome.REFUSED);
  }

  /** The verdict lets a snapshot replace the peer's log, so the copy must be on this disk first. */
  private void refuse(@Nullable ByteString batch) {
    boolean safe =
        batch == null || !isStillThere() || partition.repairRules().keepRefused(head, batch);
    replica.disk().afterSync(() -> then.accept(safe ? Outcome.REFUSED : Outcome.LEFT_WITH_PEER));
  }

  private boolean isStillThere() {
    return replica.history() == history && replica.stores(head.index(), head.term());
  }

  private static boolean isThinned(ByteString batch) {
    BatchHeader header = BatchHeader.of(batch);
    return header.recordCount() <= header.lastOffsetDelta();
  }
}
