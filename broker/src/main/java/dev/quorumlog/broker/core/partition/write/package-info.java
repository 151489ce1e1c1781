/**
 * A batch's way into a leader's log: its checks, its sequence and its offsets. Pure; runs on the
 * node's loop.
 */
@NullMarked
package dev.quorumlog.broker.core.partition.write;

import org.jspecify.annotations.NullMarked;
