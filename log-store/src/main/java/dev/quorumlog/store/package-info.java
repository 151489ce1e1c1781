/**
 * What a node asks of its store, and a store in memory for the simulator. One caller's thread
 * writes and any thread reads. The store on disk is put together in {@code rocks}; see
 * docs/internals/storage.md.
 */
@NullMarked
package dev.quorumlog.store;

import org.jspecify.annotations.NullMarked;
