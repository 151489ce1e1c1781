/**
 * Turns changes into one synced write to the journal, and applies it to RocksDB. One write at a
 * time, from any thread.
 */
@NullMarked
package dev.quorumlog.store.write;

import org.jspecify.annotations.NullMarked;
