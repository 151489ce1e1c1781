/**
 * The calls that a node answers, the rights that they need, and how it refuses them. A call is
 * defined once, in the file of its subject, and the listeners and the node both go by that
 * definition.
 */
@NullMarked
package dev.quorumlog.broker.contract.call;

import org.jspecify.annotations.NullMarked;
