package dev.quorumlog.raft;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.function.Consumer;

/**
 * The controller, as a replica under the in-sync rule sees it. An answer may never come, and never
 * comes before the method has returned.
 */
public interface Arbiter {
  /** The controller's record of the group after a request. */
  record Answer(boolean accepted, long term, ImmutableSortedSet<ReplicaId> members, long version) {}

  /**
   * Asks whether a claim would be granted.
   *
   * @param handedOverInTerm the term whose leader told this replica to take over, or 0
   */
  void sound(long handedOverInTerm, Consumer<Answer> then);

  /** Asks to lead a term that this replica has stored. */
  void claim(long term, long handedOverInTerm, Consumer<Answer> then);

  /** Replaces the set that may lead, if the record is still at that version. */
  void setInSync(
      long term,
      long expectedVersion,
      ImmutableSortedSet<ReplicaId> members,
      Consumer<Answer> then);
}
