/**
 * The coordinator's side of share groups: which records are locked, finished or given up. It runs
 * on the node's loop and is pure. docs/internals/share-groups.md explains the design.
 */
@NullMarked
package dev.quorumlog.broker.core.share;

import org.jspecify.annotations.NullMarked;
