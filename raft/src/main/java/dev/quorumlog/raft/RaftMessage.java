package dev.quorumlog.raft;

import com.google.common.collect.ImmutableSortedMap;
import com.google.protobuf.ByteString;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the replicas of one group say to each other. Any message may be lost, late or doubled. */
public sealed interface RaftMessage {
  /** The sender's term; in a trial vote, the term that the candidate would take. */
  long term();

  /**
   * Asks for a vote.
   *
   * @param trial a PreVote, which changes nothing at the voter
   * @param handover the leader asked for this election, so voters need not stay loyal to it
   */
  record VoteRequest(long term, boolean trial, boolean handover, long lastIndex, long lastTerm)
      implements RaftMessage {}

  /** A granted trial vote echoes the term asked for; any other answer has the voter's own. */
  record Vote(long term, boolean trial, boolean granted) implements RaftMessage {}

  /**
   * Entries that follow {@code previousIndex}, or none as a probe.
   *
   * @param round echoed by the follower, which proves that the sender still led after sending it
   */
  record Append(
      long term,
      long previousIndex,
      long previousTerm,
      List<Entry> entries,
      long commitIndex,
      long round)
      implements RaftMessage {}

  /** The follower's disk holds the leader's log through {@code matchIndex}. */
  record Accepted(long term, long matchIndex, long storedCommitIndex, long round)
      implements RaftMessage {}

  /** The append after {@code previousIndex} did not fit; the hint is where the logs may agree. */
  record Rejected(long term, Need need, long previousIndex, long hintIndex, long hintTerm)
      implements RaftMessage {}

  /** What a follower needs before it can accept entries. The order is sent: add at the end. */
  enum Need {
    EARLIER_ENTRIES,
    HISTORY,
    SNAPSHOT
  }

  /** Lets a replica of an older generation find where its log leaves the leader's. */
  record History(long term, TermHistory terms, long lastIndex) implements RaftMessage {}

  /** Tells an up-to-date follower to take over. */
  record TakeOver(long term) implements RaftMessage {}

  /**
   * One part of a snapshot: entries that compaction kept, and the state machine's rows.
   *
   * @param base set on the last part alone
   */
  record SnapshotPart(
      long term,
      long transferId,
      int sequence,
      List<Entry> entries,
      ImmutableSortedMap<String, ByteString> rows,
      @Nullable LogBase base)
      implements RaftMessage {}

  /** The follower's disk holds that part. */
  record SnapshotPartStored(long term, long transferId, int sequence) implements RaftMessage {}
}
