package dev.quorumlog.raft;

import dev.quorumlog.raft.quorum.ReplicaId;
import org.jspecify.annotations.Nullable;

/**
 * What a replica must remember besides its log.
 *
 * @param generation the latest generation whose history the log is known to be part of
 */
public record HardState(long term, @Nullable ReplicaId vote, long commitIndex, int generation) {}
