/**
 * The data directory: its lock, its identity, its reserve of space, and durable and uncached access
 * to files.
 */
@NullMarked
package dev.quorumlog.store.directory;

import org.jspecify.annotations.NullMarked;
