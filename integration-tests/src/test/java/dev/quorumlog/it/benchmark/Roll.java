package dev.quorumlog.it.benchmark;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.RecordMetadata;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.kit.Patience;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Calls on each of many partitions: writes one record that names it, or reads that back. */
record Roll(List<TopicPartition> partitions) {
  /** Returns once every partition has acknowledged its record, and so is led and writable. */
  void write(Producer producer) {
    List<CompletableFuture<RecordMetadata>> answers = new ArrayList<>();
    for (TopicPartition one : partitions) {
      answers.add(
          producer.send(
              new ProducerRecord(
                  one.topic(), one.partition(), null, null, valueFor(one), List.of())));
    }
    answers.forEach(CompletableFuture::join);
  }

  /** Returns once every partition has given back its first record. */
  void readBack(ScaleCluster cluster) {
    Set<TopicPartition> missing = new HashSet<>(partitions);
    long deadline = System.nanoTime() + Patience.LIMIT.toNanos();
    try (Consumer consumer =
        Consumer.builder(cluster.connection())
            .autoOffsetReset(OffsetReset.EARLIEST)
            .maxPollRecords(10_000)
            .build()) {
      consumer.assign(partitions);
      while (!missing.isEmpty()) {
        if (System.nanoTime() > deadline) {
          throw new IllegalStateException(missing.size() + " partitions gave nothing back");
        }
        for (ConsumerRecord record : consumer.poll(Duration.ofMillis(100))) {
          TopicPartition from = new TopicPartition(record.topic(), record.partition());
          if (!valueFor(from).equals(record.value())) {
            throw new IllegalStateException(from + " gave back another's record");
          }
          if (record.offset() == 0) {
            missing.remove(from);
          }
        }
      }
    }
  }

  private static ByteString valueFor(TopicPartition partition) {
    String name = partition.toString();
    return ByteString.copyFromUtf8(name + ".".repeat(Contender.RECORD_BYTES - name.length()));
  }
}
