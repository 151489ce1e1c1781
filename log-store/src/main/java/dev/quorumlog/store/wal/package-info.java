/**
 * The journal as data directory format 2 frames it. A node writes that until every node of its
 * cluster knows format 3, so that it can go back to the release before.
 */
@NullMarked
package dev.quorumlog.store.wal;

import org.jspecify.annotations.NullMarked;
