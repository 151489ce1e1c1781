/**
 * Each node's copy of the controller's table: nodes, topics, assignments and settings. Pure; runs
 * on the node's loop.
 */
@NullMarked
package dev.quorumlog.broker.core.metadata;

import org.jspecify.annotations.NullMarked;
