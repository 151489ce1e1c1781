/**
 * Single records on any broker: packs and unpacks batches, finds the broker that serves a
 * partition, and tries again while a leader is coming. It runs on worker threads, never on the
 * node's loop, and reaches the cluster only through {@link
 * dev.quorumlog.broker.service.proxy.Brokers}.
 */
@NullMarked
package dev.quorumlog.broker.service.proxy;

import org.jspecify.annotations.NullMarked;
