/**
 * A broker as a process: its start and end, and the threads around its node. The node runs on one
 * event loop, which also carries the links to other nodes; one thread writes the store; a pool
 * reads it; and the doors have event loops of their own, so that no client can delay a beat.
 */
@NullMarked
package dev.quorumlog.broker.runtime;

import org.jspecify.annotations.NullMarked;
