package dev.quorumlog.store;

import org.jspecify.annotations.Nullable;

/** A write or a sync failed. It is never retried, since the kernel may have dropped its pages. */
public final class StoreFailedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public StoreFailedException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
