package dev.quorumlog.records;

/** A producer sent bytes that must not enter a log. The message names the cause. */
public final class InvalidBatchException extends Exception {
  private static final long serialVersionUID = 1L;

  /** What is wrong, in the terms that decide which error the producer gets. */
  public enum Kind {
    /**
     * The bytes state an impossible length or fail their CRC, so they may have been damaged on the
     * way.
     */
    CORRUPT,
    /** The bytes arrived as they were sent, and are not a batch that a producer may write. */
    INVALID,
    /** A message format other than v2, or an unknown compression. */
    UNSUPPORTED_FORMAT,
    /** The records inflate past {@link Batches#MAX_INFLATED_BYTES}, or recompress past a limit. */
    TOO_LARGE
  }

  private final Kind kind;

  InvalidBatchException(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }

  static InvalidBatchException invalid(String message) {
    return new InvalidBatchException(Kind.INVALID, message);
  }

  public Kind kind() {
    return kind;
  }
}
