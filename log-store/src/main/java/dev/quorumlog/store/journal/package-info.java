/**
 * The files that synced writes go to, and that become RocksDB's tables once they are full. The
 * writing thread fills them, and the store's own thread seals them.
 */
@NullMarked
package dev.quorumlog.store.journal;

import org.jspecify.annotations.NullMarked;
