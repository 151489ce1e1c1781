package dev.quorumlog.admin.command;

import com.google.errorprone.annotations.FormatMethod;

/** Ends the command with exit code 1 and this message. */
public final class CommandFailedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public CommandFailedException(String message) {
    super(message);
  }

  @FormatMethod
  public CommandFailedException(String format, Object... arguments) {
    this(String.format(format, arguments));
  }
}
