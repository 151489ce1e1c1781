/**
 * Puts the store on disk together, and runs its one thread. It touches the data directory and a
 * per-user cache of RocksDB's native library.
 */
@NullMarked
package dev.quorumlog.store.rocks;

import org.jspecify.annotations.NullMarked;
