package dev.quorumlog.records;

/** A batch that was valid when it entered a log no longer is: a bug, or broken hardware. */
public final class CorruptBatchException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  CorruptBatchException(String message) {
    super(message);
  }

  CorruptBatchException(InvalidBatchException cause) {
    super(cause.getMessage(), cause);
  }
}
