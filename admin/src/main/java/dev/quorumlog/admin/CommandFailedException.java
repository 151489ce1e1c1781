package dev.quorumlog.admin;

/** Ends the command with exit code 1 and this message. */
final class CommandFailedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  CommandFailedException(String message) {
    super(message);
  }
}
