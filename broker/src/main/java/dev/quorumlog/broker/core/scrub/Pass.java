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
    boolean filesBehind = files.progress().checkedBytes() <= logs.progress().checkedBytes();
    return logs.isDone() || (!files.isDone() && filesBehind) ? files : logs;
  }

  Walk.Progress progress() {
    Walk.Progress ofFiles = files.progress();
    Walk.Progress ofLogs = logs.progress();
    return new Walk.Progress(
        ofFiles.checkedBytes() + ofLogs.checkedBytes(),
        ofFiles.remainingBytes() + ofLogs.remainingBytes(),
        ofFiles.unreadable() + ofLogs.unreadable());
  }
}
