package dev.quorumlog.broker.server;

import org.jspecify.annotations.Nullable;

/** The broker refuses to start. The message is for the user, and says what to do. */
public final class StartupException extends RuntimeException {
  private static final long serialVersionUID = 1;

  StartupException(String message) {
    super(message);
  }

  StartupException(@Nullable String message, Throwable cause) {
    super(message, cause);
  }
}
