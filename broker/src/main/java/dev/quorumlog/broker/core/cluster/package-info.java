/**
 * Which nodes are alive, who leads what, and calls between nodes. Pure; runs on the node's loop.
 */
@NullMarked
package dev.quorumlog.broker.core.cluster;

import org.jspecify.annotations.NullMarked;
