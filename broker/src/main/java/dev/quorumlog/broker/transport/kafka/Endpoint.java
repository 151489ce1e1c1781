package dev.quorumlog.broker.transport.kafka;

import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.apache.kafka.common.protocol.ApiMessage;

/**
 * One of Kafka's APIs, as far as it is spoken here.
 *
 * @param firstFlexible the first version whose headers have tagged fields
 */
record Endpoint<Q extends ApiMessage>(
    int key,
    String name,
    int oldest,
    int newest,
    int firstFlexible,
    Supplier<Q> emptyRequest,
    BiFunction<Exchange, Q, CompletableFuture<? extends ApiMessage>> translation) {
  static final int PRODUCE = 0;
  static final int API_VERSIONS = 18;
  static final int CONSUMER_GROUP_HEARTBEAT = 68;

  boolean isProduce() {
    return key == PRODUCE;
  }

  boolean supports(short version) {
    return version >= oldest && version <= newest;
  }

  /** librdkafka compresses only for a broker that lists Produce from v0, so Kafka does too. */
  int oldestAdvertised() {
    return isProduce() ? 0 : oldest;
  }

  short requestHeaderVersion(short version) {
    return (short) (version >= firstFlexible ? 2 : 1);
  }

  /** A client reads the header of ApiVersions before it knows which version was understood. */
  short responseHeaderVersion(short version) {
    return (short) (version >= firstFlexible && key != API_VERSIONS ? 1 : 0);
  }
}
