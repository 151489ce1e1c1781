package dev.quorumlog.broker.core.partition.transaction;

import dev.quorumlog.records.BatchHeader;

/**
 * What had become of a partition's transactions at one moment. Any thread may use it. A read must
 * take it before it reads its batches, since compaction removes both an aborted batch and, later,
 * the note that it was aborted.
 *
 * @param openFrom where the first open transaction begins; the largest long if none is open
 */
public record Outcomes(Aborts aborts, long openFrom) {
  /** Of a log with no transaction. */
  public static final Outcomes NONE = new Outcomes(Aborts.NONE, Long.MAX_VALUE);

  /** Whether a batch or a marker belongs to an aborted transaction. */
  public boolean isAborted(BatchHeader header) {
    return header.isTransactional()
        && aborts.find(header.producerId(), header.baseOffset()) != null;
  }

  /** Whether a batch holds records that no abort has taken back, or can. */
  public boolean stands(BatchHeader header) {
    return !header.isTransactional()
        || (!header.isMarker() && header.baseOffset() < openFrom && !isAborted(header));
  }
}
