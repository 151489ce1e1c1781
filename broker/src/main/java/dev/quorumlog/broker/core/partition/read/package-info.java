/**
 * Fetches and offset lookups. Pure; runs on the node's loop, and searches the store on reader
 * threads.
 */
@NullMarked
package dev.quorumlog.broker.core.partition.read;

import org.jspecify.annotations.NullMarked;
