/** One request on its way to the node and back: what every translation works with. */
@NullMarked
package dev.quorumlog.broker.transport.kafka.exchange;

import org.jspecify.annotations.NullMarked;
