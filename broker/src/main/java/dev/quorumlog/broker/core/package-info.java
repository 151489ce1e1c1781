/**
 * All that a node decides. It is pure and runs on the node's loop: no thread, clock, socket or
 * unseeded random, so the simulator can replay it. It imports only {@code contract}.
 */
package dev.quorumlog.broker.core;
