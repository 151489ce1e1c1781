/**
 * Kafka's connections, and in {@code Endpoints} the table that leads each request to its
 * translation. Everything about a connection happens on its Netty event loop, except that
 * compressed batches are checked on a small pool. No class of kafka-clients leaves this package,
 * and none is loaded before the first request.
 */
@NullMarked
package dev.quorumlog.broker.transport.kafka;

import org.jspecify.annotations.NullMarked;
