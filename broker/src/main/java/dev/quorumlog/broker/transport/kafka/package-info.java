/**
 * Kafka's wire protocol, translated onto {@code api}. Everything about a connection happens on its
 * Netty event loop, except that compressed batches are checked on a small pool. No class of
 * kafka-clients leaves this package, and none is loaded before the first request.
 */
@NullMarked
package dev.quorumlog.broker.transport.kafka;

import org.jspecify.annotations.NullMarked;
