package dev.quorumlog.client;

/** Kafka's {@code auto.offset.reset}: where to read when there is no valid position. */
public enum OffsetReset {
  /** From the first record that remains. */
  EARLIEST,
  /** From the next record to be written. */
  LATEST,
  /** Nowhere: {@code poll} throws until the application seeks. */
  NONE
}
