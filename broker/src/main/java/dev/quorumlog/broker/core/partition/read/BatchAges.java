package dev.quorumlog.broker.core.partition.read;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.Partitions;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadResult;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;

/** Says how old the batches of a read are, for a backup. */
final class BatchAges {
  private BatchAges() {}

  static void addTo(
      ReadResult result, PartitionRead read, Partitions partitions, Consumer<ReadResult> then) {
    if (!read.getWithAges() || result.getBatchesCount() == 0) {
      then.accept(result);
      return;
    }
    try {
      addTo(
          result, partitions.local(read.getTopic(), read.getTopicId(), read.getPartition()), then);
    } catch (RefusedException e) {
      then.accept(ReadResult.newBuilder().setRefusal(e.refusal()).build());
    }
  }

  /** Only a leader knows the log's time, so any other replica refuses. */
  private static void addTo(ReadResult result, Partition partition, Consumer<ReadResult> then) {
    Replica replica = partition.replica();
    ReadResult notLeader =
        ReadResult.newBuilder().setRefusal(replica.explain().notLeader()).build();
    if (replica.leadership() == null) {
      then.accept(notLeader);
      return;
    }
    long history = replica.history();
    long now = replica.clock().nowMillis();
    long wallMillis = replica.services().peers().lateTimeMillis();
    LogRange range = partition.appliedRange();
    replica.readSynced(
        store -> ages(store, range, result.getBatchesList(), now),
        ages ->
            then.accept(
                replica.history() == history
                    ? result.toBuilder().addAllAgesMs(ages).setTimeMs(wallMillis).build()
                    : notLeader));
  }

  /** A batch that has been cleaned away since the read gets the age of the next, which is less. */
  private static List<Long> ages(
      StoreReader store, LogRange range, List<ByteString> batches, long now) {
    long offset = BatchHeader.of(batches.get(0)).lastOffset();
    Entry head = range.firstHeadWhere(store, at -> at.endOffset() > offset);
    long nextIndex = (head == null ? range.lastIndex() : head.index()) + 1;
    Iterator<Entry> heads = range.from(nextIndex).batchHeads(store).iterator();
    List<Long> ages = new ArrayList<>();
    for (ByteString batch : batches) {
      while (head != null && head.position().endOffset() <= BatchHeader.of(batch).lastOffset()) {
        head = heads.hasNext() ? heads.next() : null;
      }
      ages.add(head == null ? 0 : Math.max(0, now - head.position().appendedAtMillis()));
    }
    return ages;
  }
}
