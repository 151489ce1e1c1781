package dev.quorumlog.broker.core.scrub;

import java.util.OptionalLong;

/**
 * One check of all that a node stores.
 *
 * @param bytesPerSecond the rate that an operator asked for; empty for a pass that began by itself,
 *     and so follows the setting
 */
record Pass(Walk files, Walk logs, OptionalLong bytesPerSecond) {
  boolean isDone() {
    return files.isDone() && logs.isDone();
  }

  /** The two take turns, so that neither waits for the other to end. */
  Walk next() {
    return logs.isDone() || (!files.isDone() && files.checkedBytes() <= logs.checkedBytes())
        ? files
        : logs;
  }

  long checkedBytes() {
    return files.checkedBytes() + logs.checkedBytes();
  }

  long remainingBytes() {
    return files.remainingBytes() + logs.remainingBytes();
  }

  int unreadable() {
    return files.unreadable() + logs.unreadable();
  }
}
