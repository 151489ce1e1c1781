package dev.quorumlog.raft;

import dev.quorumlog.raft.quorum.ReplicaId;
import org.jspecify.annotations.Nullable;

/** What a replica does within one term. A new term, or a new role, gets a new object. */
sealed interface Role permits Follower, Candidate, Leader {
  /** The live leader of this term, if known. */
  @Nullable ReplicaId leader();

  /** Some node has come or gone, or the target has changed. */
  void reconsider();

  /** Does whatever is due, and asks the host for the next time that something is. */
  void flush(long now);

  /** Releases what the role holds. */
  default void end() {}
}
