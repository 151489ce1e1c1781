package dev.quorumlog.raft;

/**
 * Running totals of a log through some entry. No field ever falls as the index rises, so a log can
 * be searched by any of them.
 *
 * @param endOffset the offset after the last record so far; Raft's own entries take no offset
 * @param totalBytes the bytes of all record batches so far
 * @param maxTimestamp the largest record timestamp so far
 * @param appendedAtMillis the time, by the log's own clock, when the latest record batch was
 *     appended
 */
public record Position(long endOffset, long totalBytes, long maxTimestamp, long appendedAtMillis) {
  public static final Position START = new Position(0, 0, -1, 0);

  /** The totals after one more record batch. */
  public Position plus(int records, int sizeBytes, long batchMaxTimestamp, long nowMillis) {
    return new Position(
        endOffset + records,
        totalBytes + sizeBytes,
        Math.max(maxTimestamp, batchMaxTimestamp),
        Math.max(appendedAtMillis, nowMillis));
  }
}
