/**
 * Finds and reads payloads, wherever they lie, and tells damaged ones from those that have moved.
 * Any thread.
 */
@NullMarked
package dev.quorumlog.store.payload;

import org.jspecify.annotations.NullMarked;
