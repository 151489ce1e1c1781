package dev.quorumlog.broker.server;

import dev.quorumlog.store.StoreDamagedException;

/** Why one run of a node ends. */
sealed interface Ending {
  /** It was asked to stop. */
  record Stopped() implements Ending {}

  /** The node found that it must not be in this cluster. */
  record Refused(String message) implements Ending {}

  /** The store counts as a lost disk. */
  record Damaged(StoreDamagedException damage) implements Ending {}

  /** A write failed, or there is a bug. */
  record Failed(Throwable cause) implements Ending {}

  static Ending of(Throwable failure) {
    return failure instanceof StoreDamagedException damage
        ? new Damaged(damage)
        : new Failed(failure);
  }
}
