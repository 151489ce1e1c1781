/** Gives disk space back, on the store's own thread. */
@NullMarked
package dev.quorumlog.store.collection;

import org.jspecify.annotations.NullMarked;
