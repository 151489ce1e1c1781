/**
 * Fetch sessions (KIP-227), which let a consumer name only the partitions whose position has moved,
 * and hear only of those with news. A session is used on its connection's event loop.
 */
@NullMarked
package dev.quorumlog.broker.transport.kafka.session;

import org.jspecify.annotations.NullMarked;
