package dev.quorumlog.broker.core.scrub;

import dev.quorumlog.store.StoreDamagedException;
import dev.quorumlog.store.StoreFailedException;
import java.util.function.Supplier;

/** How one read of the scrubber ended. No client waits for it, so a failure ends nothing else. */
sealed interface Checked<T> {
  /** How often a read is tried before the pass goes on without it. */
  int MAX_TRIES = 3;

  record Read<T>(T result) implements Checked<T> {}

  record Failed<T>(String cause) implements Checked<T> {}

  static <T> Checked<T> of(Supplier<T> read) {
    try {
      return new Read<>(read.get());
    } catch (StoreFailedException | StoreDamagedException e) {
      return new Failed<>(String.valueOf(e.getMessage()));
    }
  }
}
