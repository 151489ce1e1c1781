/**
 * Reads all that a node stores, again and again at a bounded rate, so that damage is repaired while
 * other copies are still good. Pure: it runs on the node's loop, and reads on the disk's threads.
 */
@NullMarked
package dev.quorumlog.broker.core.scrub;

import org.jspecify.annotations.NullMarked;
