package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.ClusterSettings;
import dev.quorumlog.v1.ErrorCode;

/** What one offsets partition will hold. docs/concepts/groups.md states the same numbers. */
final class Limits {
  static final int NAME_CHARS = 1_024;
  static final int GROUPS = 10_000;
  static final int PROTOCOLS_OF_MEMBER = 32;

  /** A group is one row, so its subscriptions, and its assignments, each get this much. */
  static final int GROUP_BYTES = 4 << 20;

  static final int MEMBERSHIP_BYTES = 16 << 20;
  static final int OFFSET_BYTES = 16 << 20;
  static final int PARTITIONS_IN_CALL = 100_000;

  /** Charged for each offset and member, for the objects that hold it in memory. */
  static final int OVERHEAD_BYTES = 128;

  /** Charged for each partition that the coordinator assigns to a member. */
  static final int PARTITION_BYTES = 64;

  private Limits() {}

  static void checkHeadcount(String group, int members, int limit) {
    if (members >= limit) {
      throw new RefusedException(
          ErrorCode.GROUP_MAX_SIZE_REACHED,
          "Group %s has %d members, which is group.max.size.".formatted(quote(group), limit));
    }
  }

  static void checkSession(int millis, ClusterSettings settings) {
    int min = settings.groupMinSessionTimeoutMillis();
    int max = settings.groupMaxSessionTimeoutMillis();
    if (millis < min || millis > max) {
      throw new RefusedException(
          ErrorCode.INVALID_SESSION_TIMEOUT,
          ("A session timeout of %d ms is outside group.min.session.timeout.ms (%d) to"
                  + " group.max.session.timeout.ms (%d).")
              .formatted(millis, min, max));
    }
  }

  static void checkGroupId(String group) {
    if (group.isEmpty() || group.length() > NAME_CHARS) {
      throw new RefusedException(
          ErrorCode.INVALID_GROUP_ID,
          "A group id has 1 to " + NAME_CHARS + " characters, not " + group.length() + ".");
    }
  }

  static void checkName(String what, String name) {
    checkCount("characters in " + what, name.length(), NAME_CHARS);
  }

  static void checkCount(String what, int count, int limit) {
    if (count > limit) {
      throw new RefusedException(
          ErrorCode.INVALID_REQUEST,
          "There are " + count + " " + what + "; the limit is " + limit + ".");
    }
  }
}
