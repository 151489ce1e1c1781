package dev.quorumlog.broker.transport.kafka;

/** Input that the protocol has no answer for. The message is logged, and the connection closed. */
final class BadRequestException extends RuntimeException {
  private static final long serialVersionUID = 1;

  BadRequestException(String message) {
    super(message, null, false, false);
  }
}
