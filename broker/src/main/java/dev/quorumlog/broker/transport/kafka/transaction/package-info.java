/** Translates Kafka's calls to a transaction's coordinator. Runs on a connection's event loop. */
@NullMarked
package dev.quorumlog.broker.transport.kafka.transaction;

import org.jspecify.annotations.NullMarked;
