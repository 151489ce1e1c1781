/**
 * What a node gives all the groups that it hosts: its disk queue, slots, health and counters. Pure;
 * runs on the node's loop.
 */
@NullMarked
package dev.quorumlog.broker.core.host;

import org.jspecify.annotations.NullMarked;
