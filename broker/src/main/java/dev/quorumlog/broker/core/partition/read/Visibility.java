package dev.quorumlog.broker.core.partition.read;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.transaction.Aborts.Abort;
import dev.quorumlog.broker.core.partition.transaction.Outcomes;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.Markers;
import dev.quorumlog.v1.AbortedTransaction;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ReadResult;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * What one reader may see of a partition, as of the moment that its read began. Every protocol's
 * reads pass through here. Any thread may use it.
 *
 * @param endOffset where the reader must stop
 */
record Visibility(Outcomes outcomes, boolean committed, long endOffset) {
  /** Refuses a number that is none of the values. */
  static void check(Isolation isolation) {
    if (isolation == Isolation.UNRECOGNIZED) {
      throw new RefusedException(Refusals.unknownIsolation());
    }
  }

  static Visibility of(Partition partition, Isolation isolation) {
    check(isolation);
    boolean committed = isolation == Isolation.READ_COMMITTED;
    return new Visibility(
        partition.transactions().outcomes(),
        committed,
        committed ? partition.stableOffset() : partition.endOffset());
  }

  /** Whether the reader may get the records of a batch. */
  boolean shows(BatchHeader header) {
    return reaches(header) && !header.isMarker() && !(committed && outcomes.isAborted(header));
  }

  /** Whether a batch is before the place where the reader must stop. */
  boolean reaches(BatchHeader header) {
    return header.lastOffset() < endOffset;
  }

  /** Takes markers and aborted records out of a result or, if it is to be as stored, lists them. */
  void applyTo(ReadResult.Builder result, boolean asStored) {
    Set<Abort> listed = new LinkedHashSet<>();
    for (int index = 0; index < result.getBatchesCount(); index++) {
      ByteString batch = result.getBatches(index);
      if (!BatchHeader.isTransactional(batch)) {
        continue;
      }
      BatchHeader header = BatchHeader.of(batch);
      if (!asStored) {
        result.setBatches(index, shows(header) ? batch : Batches.blank(batch));
        continue;
      }
      if (header.isMarker() && header.recordCount() == 0) {
        remake(result, index, header);
      }
      // Also for a marker alone, which a client could take for the end of the next one listed.
      if (committed && (header.isMarker() || header.recordCount() > 0)) {
        Abort abort = outcomes.aborts().find(header.producerId(), header.baseOffset());
        // From its first batch here, not in the log: KafkaJS takes up one transaction a record.
        if (abort != null && listed.add(abort)) {
          result.addAbortedTransactions(
              AbortedTransaction.newBuilder()
                  .setProducerId(header.producerId())
                  .setFirstOffset(header.baseOffset()));
        }
      }
    }
  }

  /**
   * A marker that was damaged and skipped has only its header. Without its record a Kafka client
   * would go on dropping its producer's batches.
   */
  private void remake(ReadResult.Builder result, int index, BatchHeader header) {
    result.setBatches(index, Markers.remade(header, !outcomes.isAborted(header)));
  }
}
