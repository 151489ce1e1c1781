/**
 * The calls that a node answers, and how it refuses them. Pure values, shared by the listeners and
 * the node.
 */
@NullMarked
package dev.quorumlog.broker.contract.call;

import org.jspecify.annotations.NullMarked;
