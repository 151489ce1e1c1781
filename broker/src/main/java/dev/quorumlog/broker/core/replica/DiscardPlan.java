package dev.quorumlog.broker.core.replica;

import com.google.common.collect.Iterables;
import com.google.common.math.LongMath;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.quarantine.Quarantines;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.internal.TermStart;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.raft.RaftStorage;
import dev.quorumlog.raft.TermHistory;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** How a replica gives up the entries that a newer generation lacks, and what it keeps of them. */
final class DiscardPlan implements RaftStorage.Discard {
  /**
   * What the disk says of the entries to give up.
   *
   * @param common the head at the common index, if it is still stored
   * @param first the head of the first batch given up
   * @param firstOverLimit that of the first which the quarantine has no room for
   * @param steps the index at which each write of the copy starts, and then the one after its end
   * @param loss what the state machine has to say of the batches
   */
  private record Found(
      @Nullable Entry common,
      @Nullable Entry first,
      @Nullable Entry firstOverLimit,
      List<Long> steps,
      QuarantineRecord loss) {}

  /** One write copies about this much, or a 32nd of the heap if that is less. */
  private static final long STEP_BYTES = 8 << 20;

  private final Replica replica;
  private final Quarantines quarantines;
  private final long commonIndex;
  private final Found found;

  /** Where the entries have been copied ahead, until they are kept or the copy is dropped. */
  private @Nullable Long copy;

  private DiscardPlan(Replica replica, Quarantines quarantines, long commonIndex, Found found) {
    this.replica = replica;
    this.quarantines = quarantines;
    this.commonIndex = commonIndex;
    this.found = found;
  }

  /** The replica's whole log must be on disk. */
  static void make(
      Replica replica, Quarantines quarantines, long commonIndex, Consumer<DiscardPlan> then) {
    var range = new LogRange(replica.slot(), commonIndex + 1, replica.raft().log().lastIndex());
    long limitBytes = quarantines.limitBytes();
    long stepBytes = Math.min(STEP_BYTES, replica.services().env().heapBytes() / 32);
    var loss = replica.machine().describeLoss(range);
    replica.read(
        store -> find(store, range, limitBytes, stepBytes, loss),
        found -> then.accept(new DiscardPlan(replica, quarantines, commonIndex, found)));
  }

  /**
   * Copies a lot that takes several writes into a slot that a restart would drop. One write of it
   * all would hold it all in memory, and keep every other group from the disk.
   */
  void copyAhead(Runnable then) {
    if (replica.group().holdsRecords() && found.steps().size() > 2) {
      copy = quarantines.stage();
    }
    copyFrom(1, then);
  }

  /** A plan that is carried out after all then copies in one write. */
  void dropCopy() {
    if (copy != null) {
      quarantines.dropStaged(copy);
      copy = null;
    }
  }

  private void copyFrom(int step, Runnable then) {
    List<Long> steps = found.steps();
    if (copy == null || step == steps.size()) {
      then.run();
      return;
    }
    DiskQueue disk = replica.disk();
    disk.add(
        new Change.CopyEntries(copy, replica.slot(), steps.get(step - 1), steps.get(step) - 1));
    disk.afterSync(() -> copyFrom(step + 1, then));
  }

  @Override
  public @Nullable Position rewindTo() {
    RaftLog log = replica.raft().log();
    Position position = found.common() == null ? null : found.common().position();
    if (commonIndex == log.base().index()) {
      position = log.base().position();
    }
    // The new history may go on from a preface, which has been dropped here.
    boolean splitsPreface =
        found.common() != null
            && StoredReplica.isPreface(found.common())
            && replica.group().holdsRecords();
    boolean possible =
        position != null
            && !splitsPreface
            && commonIndex >= log.base().index()
            && replica.machine().canRewindTo(commonIndex, position);
    return possible ? position : null;
  }

  @Override
  public void quarantine(int toGeneration) {
    if (!replica.group().holdsRecords()) {
      return;
    }
    QuarantineRecord.Builder record =
        QuarantineRecord.newBuilder()
            .setGroup(replica.groupName())
            .setBroker(replica.raft().self().broker())
            .setIncarnation(replica.raft().self().incarnation())
            .setFromGeneration(replica.raft().generation())
            .setToGeneration(toGeneration);
    Entry first = found.first();
    if (first == null) {
      quarantines.add(record, replica.slot(), 1, 0);
      return;
    }
    RaftLog log = replica.raft().log();
    Entry over = found.firstOverLimit();
    long endOffset = log.lastPosition().endOffset();
    record
        .mergeFrom(found.loss())
        .setFirstOffset(EntryStart.offset(first))
        .setEndOffset(endOffset)
        .setThinnedEndOffset(log.base().position().endOffset())
        .setCommittedEndOffset(replica.machine().endOffset())
        .setKeptEndOffset(over == null ? endOffset : EntryStart.offset(over))
        .setSizeBytes(
            (over == null ? log.lastPosition().totalBytes() : EntryStart.bytes(over))
                - EntryStart.bytes(first))
        .addTerms(TermStart.newBuilder().setTerm(first.term()).setOffset(EntryStart.offset(first)));
    for (TermHistory.Start start : log.terms().starts()) {
      if (start.index() > first.index()) {
        record.addTerms(TermStart.newBuilder().setTerm(start.term()).setOffset(start.offset()));
      }
    }
    if (copy != null) {
      quarantines.addStaged(record, copy);
      copy = null;
    } else {
      quarantines.add(
          record, replica.slot(), first.index(), over == null ? log.lastIndex() : over.index() - 1);
    }
  }

  @Override
  public void rewind() {
    replica.rewind(commonIndex, replica.raft().log().lastPosition());
  }

  private static Found find(
      StoreReader store,
      LogRange range,
      long limitBytes,
      long stepBytes,
      Function<StoreReader, QuarantineRecord> loss) {
    long commonIndex = range.firstIndex() - 1;
    Entry common = Iterables.getFirst(store.heads(range.slot(), commonIndex, commonIndex, 1), null);
    Entry first = Iterables.getFirst(range.batchHeads(store), null);
    if (first == null) {
      return new Found(common, null, null, List.of(), QuarantineRecord.getDefaultInstance());
    }
    long roomEnd = LongMath.saturatedAdd(EntryStart.bytes(first), limitBytes);
    Entry over = range.from(first.index()).firstHeadWhere(store, at -> at.totalBytes() > roomEnd);
    LogRange kept = over == null ? range : range.through(over.index() - 1);
    List<Long> steps = new ArrayList<>();
    for (Entry head = first; head != null; ) {
      steps.add(head.index());
      long stepEnd = EntryStart.bytes(head) + stepBytes;
      head = kept.from(head.index() + 1).firstHeadWhere(store, at -> at.totalBytes() > stepEnd);
    }
    steps.add(kept.lastIndex() + 1);
    return new Found(common, first, over, steps, loss.apply(store));
  }
}
