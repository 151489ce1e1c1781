/** Quorum arithmetic: who may commit and who may elect. Immutable values that touch nothing. */
@NullMarked
package dev.quorumlog.raft.quorum;

import org.jspecify.annotations.NullMarked;
