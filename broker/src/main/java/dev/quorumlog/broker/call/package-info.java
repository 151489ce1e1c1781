/**
 * The calls that a node answers, and how it refuses them. Pure values, shared by the doors and the
 * node.
 */
@NullMarked
package dev.quorumlog.broker.call;

import org.jspecify.annotations.NullMarked;
