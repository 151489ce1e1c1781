package dev.quorumlog.raft;

import dev.quorumlog.raft.quorum.ReplicaId;

/**
 * A replica's surroundings. No method may call back into {@link Raft}.
 *
 * <p>Groups send no heartbeats. The host knows which nodes are alive, and tells every replica when
 * that changes, so an idle group costs nothing.
 */
public interface RaftHost {
  RaftStorage storage();

  Arbiter arbiter();

  SendWindow window();

  Target target();

  long nowMillis();

  /** A random number from 0 to {@code bound - 1}. */
  int random(int bound);

  /**
   * Names the running process that holds a replica; 0 if none is known to be alive. A node whose
   * disk is stuck counts as dead, also to itself.
   */
  long bootOf(ReplicaId replica);

  /** False while the node is shutting down. */
  boolean mayLead();

  /** False while a handover would leave no leader, since no controller could grant the term. */
  boolean canElectSuccessor();

  /** How long a new commit index may wait for entries to ride along with. */
  long commitDelayMillis();

  /** How much longer than usual an answer may take, behind those of the node's other groups. */
  long backlogMillis();

  void send(ReplicaId to, RaftMessage message);

  /**
   * Asks for {@link Raft#flush} once the inputs at hand are done. The host may look for news then.
   */
  void needFlush();

  /** Asks for {@link Raft#flush} at this time or earlier. Each flush cancels earlier requests. */
  void flushAt(long millis);
}
