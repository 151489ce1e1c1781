package dev.quorumlog.store;

import org.jspecify.annotations.Nullable;

/** This node must not use the data directory. Nothing was changed; the message is for the user. */
public final class StoreRefusedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public StoreRefusedException(String message) {
    this(message, null);
  }

  public StoreRefusedException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
