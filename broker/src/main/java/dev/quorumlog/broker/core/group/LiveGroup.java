package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;
import java.util.function.Predicate;

/**
 * A group of any type, as the calls that all types share see it. An id names one group at a time.
 */
interface LiveGroup {
  String name();

  GroupType type();

  GroupState state();

  String protocolType();

  /** How many members it has. */
  int size();

  /** Whether it has had no members, and none on their way, since that time of the log. */
  boolean isEmptySince(long logMillis);

  /** Rises when its members change. */
  long revision();

  /** Acts on whatever is due, and asks to be woken for the next thing. */
  void wake();

  /** Adds its assignor, its generation and its members. */
  void describe(DescribeGroupResponse.Builder answer);

  /** Adds what only its type has. */
  default void summarize(GroupSummary.Builder summary) {}

  /** What its members read, unless they are no consumers. */
  Optional<SortedSet<String>> subscribedTopics();

  /** The member that may commit these offsets, or a refusal. */
  StoredMember checkCommit(
      MemberIdentity identity, List<CommittedOffset> offsets, boolean transactional);

  /** Removes members, and gives their partitions to the rest. */
  void removeIf(Predicate<StoredMember> leaves);

  /** The changes that remove every row that it may have, but for its offsets. */
  List<Row> removal();

  /**
   * It is deleted or replaced, or the term has ended. It refuses whoever waits, and writes no more.
   */
  void retire(Refusal refusal);
}
