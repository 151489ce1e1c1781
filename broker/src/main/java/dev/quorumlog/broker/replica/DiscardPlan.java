package dev.quorumlog.broker.replica;

import com.google.common.math.LongMath;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.internal.TermStart;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.raft.RaftStorage;
import dev.quorumlog.raft.TermHistory;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.StoreReader;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** How a replica gives up the entries that a newer generation lacks, and what it keeps of them. */
final class DiscardPlan implements RaftStorage.Discard {
  /**
   * What the disk says of the entries to give up.
   *
   * @param common the head at the common index, if it is still stored
   * @param first the head of the first batch given up
   * @param firstOverLimit that of the first which the quarantine has no room for
   */
  private record Found(
      @Nullable Entry common, @Nullable Entry first, @Nullable Entry firstOverLimit) {}

  private final Replica replica;
  private final Quarantines quarantines;
  private final long commonIndex;
  private final Found found;

  private DiscardPlan(Replica replica, Quarantines quarantines, long commonIndex, Found found) {
    this.replica = replica;
    this.quarantines = quarantines;
    this.commonIndex = commonIndex;
    this.found = found;
  }

  /** The replica's whole log must be on disk. */
  static void make(
      Replica replica,
      Quarantines quarantines,
      long commonIndex,
      Consumer<RaftStorage.Discard> then) {
    long slot = replica.slot();
    long lastIndex = replica.raft().log().lastIndex();
    long limitBytes = quarantines.limitBytes();
    replica.read(
        store -> find(store, slot, commonIndex, lastIndex, limitBytes),
        found -> then.accept(new DiscardPlan(replica, quarantines, commonIndex, found)));
  }

  @Override
  public @Nullable Position rewindTo() {
    RaftLog log = replica.raft().log();
    Position position = found.common() == null ? null : found.common().position();
    if (commonIndex == log.base().index()) {
      position = log.base().position();
    }
    boolean possible =
        position != null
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
        .setFirstOffset(baseOffset(first))
        .setEndOffset(endOffset)
        .setCommittedEndOffset(replica.machine().endOffset())
        .setKeptEndOffset(over == null ? endOffset : baseOffset(over))
        .setSizeBytes(
            (over == null ? log.lastPosition().totalBytes() : bytesBefore(over))
                - bytesBefore(first))
        .addTerms(TermStart.newBuilder().setTerm(first.term()).setOffset(baseOffset(first)));
    for (TermHistory.Start start : log.terms().starts()) {
      if (start.index() > first.index()) {
        record.addTerms(TermStart.newBuilder().setTerm(start.term()).setOffset(start.offset()));
      }
    }
    quarantines.add(
        record, replica.slot(), first.index(), over == null ? log.lastIndex() : over.index() - 1);
  }

  @Override
  public void rewind() {
    replica.rewind(commonIndex, replica.raft().log().lastPosition());
  }

  private static Found find(
      StoreReader store, long slot, long commonIndex, long lastIndex, long limitBytes) {
    List<Entry> common = store.heads(slot, commonIndex, commonIndex, 1);
    Entry first = null;
    for (long index = commonIndex + 1; first == null && index <= lastIndex; ) {
      List<Entry> heads = store.heads(slot, index, lastIndex, 64);
      first =
          heads.stream().filter(head -> head.kind() == Entry.Kind.RECORDS).findFirst().orElse(null);
      index = heads.isEmpty() ? lastIndex + 1 : heads.get(heads.size() - 1).index() + 1;
    }
    Entry over = null;
    if (first != null) {
      long roomEnd = LongMath.saturatedAdd(bytesBefore(first), limitBytes);
      over = store.firstHeadWhere(slot, first.index(), lastIndex, at -> at.totalBytes() > roomEnd);
    }
    return new Found(common.isEmpty() ? null : common.get(0), first, over);
  }

  private static long baseOffset(Entry head) {
    return head.kind() == Entry.Kind.RECORDS
        ? BatchHeader.of(head.payload()).baseOffset()
        : head.position().endOffset();
  }

  private static long bytesBefore(Entry head) {
    int size = head.kind() == Entry.Kind.RECORDS ? BatchHeader.of(head.payload()).sizeBytes() : 0;
    return head.position().totalBytes() - size;
  }
}
