/**
 * What a node asks of its store. One caller's thread writes and any thread reads. The store on disk
 * is put together in {@code rocks}; see docs/internals/storage.md.
 */
@NullMarked
package dev.quorumlog.store;

import org.jspecify.annotations.NullMarked;
