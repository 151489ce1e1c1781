package dev.quorumlog.it.benchmark;

import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import java.time.Duration;
import java.util.List;
import java.util.function.LongConsumer;

/** quorumlog's Java client, whose default batches are the large ones. */
record GrpcDriver(String bootstrap) implements Driver {
  @Override
  public Writer writer(String topic, Tuning tuning) {
    Producer.Builder builder = Producer.builder(ConnectionSettings.of(bootstrap));
    if (tuning == Tuning.LOW_LATENCY || tuning == Tuning.FAILOVER) {
      builder.linger(Duration.ZERO);
    }
    Producer producer = builder.build();
    producer.partitionCount(topic);
    return new Writer() {
      @Override
      public void send(
          Integer partition, byte[] value, java.util.function.Consumer<Throwable> answered) {
        producer
            .send(
                new ProducerRecord(
                    topic,
                    partition,
                    null,
                    null,
                    UnsafeByteOperations.unsafeWrap(value),
                    List.of()))
            .whenComplete((metadata, failure) -> answered.accept(failure));
      }

      @Override
      public void close() {
        producer.close();
      }
    };
  }

  @Override
  public Reader reader(String topic) {
    Consumer consumer =
        Consumer.builder(ConnectionSettings.of(bootstrap))
            .autoOffsetReset(OffsetReset.EARLIEST)
            .maxPollRecords(10_000)
            .build();
    consumer.assign(consumer.partitionsFor(topic));
    consumer.assignment().forEach(consumer::position);
    return new Reader() {
      @Override
      public void poll(LongConsumer stamps) {
        consumer
            .poll(Duration.ofMillis(100))
            .forEach(record -> stamps.accept(record.value().asReadOnlyByteBuffer().getLong()));
      }

      @Override
      public void close() {
        consumer.close();
      }
    };
  }
}
