package dev.quorumlog.broker.transport.kafka.wire;

/** Input that the protocol has no answer for. The message is logged, and the connection closed. */
public final class BadRequestException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public BadRequestException(String message) {
    super(message, null, false, false);
  }
}
