/**
 * Hosts Raft groups: their storage, messages, timers and membership. Pure; runs on the node's loop.
 */
@NullMarked
package dev.quorumlog.broker.core.replica;

import org.jspecify.annotations.NullMarked;
