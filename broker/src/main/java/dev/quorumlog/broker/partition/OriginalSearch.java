package dev.quorumlog.broker.partition;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.StoreReader;
import java.util.Optional;

/**
 * Looks in the log for the first copy of a retried batch that {@link Producers} has forgotten.
 * Kafka's producer keeps five requests in flight on each connection, so while one waits on a former
 * leader, any number of later batches may be written. For reader threads.
 *
 * @param beforeIndex the index of the oldest batch that is remembered of the producer
 */
record OriginalSearch(long slot, long firstIndex, long beforeIndex, BatchHeader retry) {
  /** How far back it looks. */
  private static final int MAX_ENTRIES = 20_000;

  private static final int STEP = 256;

  Optional<Producers.Batch> run(StoreReader store) {
    long floor = Math.max(firstIndex, beforeIndex - MAX_ENTRIES);
    for (long last = beforeIndex - 1; last >= floor; last -= STEP) {
      for (Entry head : new Heads(store, slot, Math.max(floor, last - STEP + 1), last)) {
        BatchHeader header = BatchHeader.of(head.payload());
        if (isOriginal(header)) {
          return Optional.of(Producers.Batch.of(header, head.index()));
        }
      }
    }
    return Optional.empty();
  }

  private boolean isOriginal(BatchHeader header) {
    return header.producerId() == retry.producerId()
        && header.producerEpoch() == retry.producerEpoch()
        && header.baseSequence() == retry.baseSequence()
        && header.lastSequence() == retry.lastSequence();
  }
}
