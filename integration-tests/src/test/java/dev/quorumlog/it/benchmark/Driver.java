package dev.quorumlog.it.benchmark;

import java.util.function.Consumer;
import java.util.function.LongConsumer;

/** A client library. Every write has acks=all and is idempotent. */
interface Driver {
  /** How a producer is set up. */
  enum Tuning {
    /** The library's defaults. */
    DEFAULT,
    /** Batches of 256 KiB. */
    LARGE_BATCHES,
    /** No linger. */
    LOW_LATENCY,
    /** No linger, and a quick giving up on a broker that does not answer. */
    FAILOVER
  }

  /** A producer for one topic. Closing it waits for every answer. */
  interface Writer extends AutoCloseable {
    /** Sends to a partition, or to any if it is null. The callback gets null or the failure. */
    void send(Integer partition, byte[] value, Consumer<Throwable> answered);

    @Override
    void close();
  }

  /** A consumer of all of a topic's partitions, from their start. */
  interface Reader extends AutoCloseable {
    /** Gives the first eight bytes of each value that has arrived, waiting a little for some. */
    void poll(LongConsumer stamps);

    @Override
    void close();
  }

  Writer writer(String topic, Tuning tuning);

  Reader reader(String topic);
}
