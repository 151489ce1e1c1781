/**
 * Decides which member of a group should have which partition, a few steps at a time. Pure; runs on
 * the node's loop, and touches nothing but its input.
 */
@NullMarked
package dev.quorumlog.broker.core.assignment;

import org.jspecify.annotations.NullMarked;
