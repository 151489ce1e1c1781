/**
 * The transaction coordinator: who holds each transactional id, what its transaction has touched,
 * and how that ends. Pure; runs on the node's loop, and touches only a table and its context.
 */
@NullMarked
package dev.quorumlog.broker.core.transaction;

import org.jspecify.annotations.NullMarked;
