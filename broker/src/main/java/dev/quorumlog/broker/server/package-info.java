/**
 * A broker as a process: its start and end, and the threads around its node. The node runs on one
 * event loop, which also carries the links to other nodes; one thread writes the store; a pool
 * reads it; and the listeners have event loops of their own, so that no client can delay a
 * heartbeat.
 */
@NullMarked
package dev.quorumlog.broker.server;

import org.jspecify.annotations.NullMarked;
