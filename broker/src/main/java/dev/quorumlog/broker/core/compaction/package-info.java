/**
 * Thins a log to the last record of each key. Pure: it runs on a reader's thread, reads the store
 * that it is given, and returns the changes for its caller to write.
 */
@NullMarked
package dev.quorumlog.broker.core.compaction;

import org.jspecify.annotations.NullMarked;
