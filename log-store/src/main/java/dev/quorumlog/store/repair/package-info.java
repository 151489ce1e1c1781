/**
 * Keeps a second copy of the index, finds damage, and opens a store with all that can still be
 * read.
 */
@NullMarked
package dev.quorumlog.store.repair;

import org.jspecify.annotations.NullMarked;
