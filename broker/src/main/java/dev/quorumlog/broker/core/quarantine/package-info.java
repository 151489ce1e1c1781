/**
 * Keeps the records that unclean elections discarded, and moves them off a broker that leaves.
 * Pure; runs on the node's loop.
 */
@NullMarked
package dev.quorumlog.broker.core.quarantine;

import org.jspecify.annotations.NullMarked;
