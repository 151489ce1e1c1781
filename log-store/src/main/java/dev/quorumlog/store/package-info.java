/**
 * Keeps a node's logs and rows: in RocksDB, or in memory for the simulator. One caller's thread
 * writes and any thread reads; the RocksDB store has one thread of its own, which gives disk space
 * back. It touches the data directory and a per-user cache of RocksDB's native library.
 */
@NullMarked
package dev.quorumlog.store;

import org.jspecify.annotations.NullMarked;
