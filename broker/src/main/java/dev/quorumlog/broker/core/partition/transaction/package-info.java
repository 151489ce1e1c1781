/**
 * What a partition knows of transactions: which are open, which were aborted, and what a discarded
 * log says of them. Pure; runs on the node's loop, and what is immutable also on reader threads.
 */
@NullMarked
package dev.quorumlog.broker.core.partition.transaction;

import org.jspecify.annotations.NullMarked;
