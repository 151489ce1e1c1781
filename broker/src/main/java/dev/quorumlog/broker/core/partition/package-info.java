/**
 * A log of record batches on one replica: what it applies, its producers, its cleaning and its
 * repair. Pure; runs on the node's loop.
 */
@NullMarked
package dev.quorumlog.broker.core.partition;

import org.jspecify.annotations.NullMarked;
