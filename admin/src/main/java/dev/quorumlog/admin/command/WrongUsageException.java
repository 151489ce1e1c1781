package dev.quorumlog.admin.command;

/** Ends the command with exit code 2 and this message. */
public final class WrongUsageException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public WrongUsageException(String message) {
    super(message);
  }

  public static void requireRange(String name, long value, long min, long max) {
    if (value < min || value > max) {
      String range = max == Long.MAX_VALUE ? min + " or more" : "from " + min + " to " + max;
      throw new WrongUsageException(name + " must be " + range + ", not " + value + ".");
    }
  }
}
