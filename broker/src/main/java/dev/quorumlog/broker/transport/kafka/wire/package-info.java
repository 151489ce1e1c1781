/** Kafka's bytes, error codes and ids, and the limits on what a client may send. */
@NullMarked
package dev.quorumlog.broker.transport.kafka.wire;

import org.jspecify.annotations.NullMarked;
