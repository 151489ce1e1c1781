package dev.quorumlog.store;

import org.jspecify.annotations.Nullable;

/**
 * Both copies of something other than a payload are damaged. The store must be closed. Opening it
 * again saves what can be read, or throws this if nothing can.
 */
public final class StoreDamagedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public StoreDamagedException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
