package dev.quorumlog.store;

import org.jspecify.annotations.Nullable;

/** Bytes that were synced are missing or fail their checksum. The store counts as a lost disk. */
public final class StoreDamagedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public StoreDamagedException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
