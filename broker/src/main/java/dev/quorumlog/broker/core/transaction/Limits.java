package dev.quorumlog.broker.core.transaction;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.v1.ErrorCode;

/** What one transactions partition will hold. docs/internals/transactions.md states the same. */
final class Limits {
  static final int ID_CHARS = 1_024;
  static final int OPEN_TRANSACTIONS = 5_000;
  static final int PARTITIONS_IN_TRANSACTION = 10_000;
  static final int GROUPS_IN_CALL = 100;

  /** No new id is taken above this. Those that it has may grow to twice as much. */
  static final int ID_BYTES = 16 << 20;

  /** Charged for each id, for the objects that hold it in memory. */
  static final int OVERHEAD_BYTES = 512;

  /** Decided transactions of one id that some partition has yet to hear of. */
  static final int ENDINGS = 8;

  private Limits() {}

  static void checkId(String id) {
    if (id.isEmpty() || id.length() > ID_CHARS) {
      throw new RefusedException(
          ErrorCode.INVALID_REQUEST,
          "A transactional id has 1 to " + ID_CHARS + " characters, not " + id.length() + ".");
    }
  }

  static void checkCount(String what, int count, int limit) {
    if (count > limit) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          "That makes " + count + " " + what + "; the limit is " + limit + ".");
    }
  }
}
