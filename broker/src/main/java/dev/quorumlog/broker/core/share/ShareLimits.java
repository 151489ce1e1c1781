package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.call.RefusedException;

/** What share groups may hold or ask for. docs/concepts/queues.md states the same numbers. */
final class ShareLimits {
  /** Partitions that the share groups of one offsets partition read. */
  static final int PARTITIONS = 10_000;

  /** The highest share.partition.max.record.locks, and the most records in one call. */
  static final int RECORDS = 10_000;

  static final int WAIT_MILLIS = 10_000;
  static final int BYTES = 8 << 20;

  /** Runs of given-up records that are listed for one partition, and for one offsets partition. */
  static final int LISTED = 1_000;

  static final int LISTED_IN_ALL = 100_000;
  static final int CALL_MILLIS = 10_000;

  private ShareLimits() {}

  static void checkCount(String what, long count) {
    if (count > RECORDS) {
      throw RefusedException.invalid(
          "There are %d %s; the limit is %d.".formatted(count, what, RECORDS));
    }
  }
}
