/** Kafka's calls about share groups. They run on their connection's event loop. */
@NullMarked
package dev.quorumlog.broker.transport.kafka.share;

import org.jspecify.annotations.NullMarked;
