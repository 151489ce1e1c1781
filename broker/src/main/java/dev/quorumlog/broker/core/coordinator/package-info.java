/**
 * What every coordinator needs beyond its state and its rules: terms, proof of leadership, ordered
 * writes, timers and limits. Pure; runs on the node's loop, and touches only a table.
 */
@NullMarked
package dev.quorumlog.broker.core.coordinator;

import org.jspecify.annotations.NullMarked;
