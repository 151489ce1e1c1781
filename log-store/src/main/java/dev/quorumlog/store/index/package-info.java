/**
 * RocksDB itself, and what it holds besides payloads: entries' heads, rows, and the accounts of
 * garbage. Any thread reads.
 */
@NullMarked
package dev.quorumlog.store.index;

import org.jspecify.annotations.NullMarked;
