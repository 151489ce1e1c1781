/**
 * A log of record batches on one replica: writes, reads, producers and cleaning. Pure; runs on the
 * node's loop.
 */
@NullMarked
package dev.quorumlog.broker.core.partition;

import org.jspecify.annotations.NullMarked;
