package dev.quorumlog.broker.core.partition.write;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.Producers;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.Optional;

/**
 * Looks in the log for the first copies of retried batches that {@link Producers} has forgotten.
 * Kafka's producer keeps five requests in flight on each connection, so while one waits on a former
 * leader, any number of later batches may be written.
 */
final class OriginalSearches {
  private static final int MAX_ENTRIES = 20_000;
  private static final int MAX_RUNNING = 16;
  private static final int STEP = 256;

  private static final Refusal BUSY =
      Refusals.uncertain(
          ErrorCode.REQUEST_TIMED_OUT,
          "This broker is already looking for " + MAX_RUNNING + " old batches. Try again.");

  private int running;

  /** Looks at the entries before an index, which must be on this node's disk. */
  void find(
      Partition partition,
      long beforeIndex,
      BatchHeader retry,
      Reply<Optional<Producers.Batch>> reply) {
    if (running >= MAX_RUNNING) {
      reply.refuse(BUSY);
      return;
    }
    running++;
    Replica replica = partition.replica();
    long firstIndex = Math.max(partition.firstIndex(), beforeIndex - MAX_ENTRIES);
    var range = new LogRange(replica.slot(), firstIndex, beforeIndex - 1);
    replica
        .disk()
        .tryReadSynced(
            store -> newestFirst(store, range, retry),
            found -> {
              running--;
              reply.done(found);
            },
            () -> {
              running--;
              reply.refuse(Refusals.failedRead().toBuilder().setMayHaveBeenWritten(true).build());
            });
  }

  private static Optional<Producers.Batch> newestFirst(
      StoreReader store, LogRange range, BatchHeader retry) {
    for (long last = range.lastIndex(); last >= range.firstIndex(); last -= STEP) {
      LogRange step = range.from(Math.max(range.firstIndex(), last - STEP + 1)).through(last);
      for (Entry head : step.batchHeads(store)) {
        BatchHeader header = BatchHeader.of(head.payload());
        if (isSameBatch(header, retry)) {
          return Optional.of(Producers.Batch.of(header, head.index()));
        }
      }
    }
    return Optional.empty();
  }

  private static boolean isSameBatch(BatchHeader one, BatchHeader other) {
    return one.producerId() == other.producerId()
        && one.producerEpoch() == other.producerEpoch()
        && one.baseSequence() == other.baseSequence()
        && one.lastSequence() == other.lastSequence();
  }
}
