/**
 * Consensus as a pure state machine. One {@link dev.quorumlog.raft.Raft} is one replica of one
 * group; it runs on its owner's thread and reaches the world only through its host.
 */
@NullMarked
package dev.quorumlog.raft;

import org.jspecify.annotations.NullMarked;
