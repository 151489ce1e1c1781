package dev.quorumlog.admin.bench;

import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.admin.records.ProducerOptions;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.EndOffset;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.TopicPartition;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "bench", description = "Measure throughput and latency through the Java client.")
public final class Bench extends Subcommand {
  static final String TOPIC = "Default: bench.";

  private static final Duration POLL = Duration.ofMillis(100);
  private static final int POLL_RECORDS = 10_000;

  @Command(
      name = "produce",
      description = "Write records, and time each from its send to its acknowledgement.")
  void produce(@Mixin Workload workload, @Mixin ProducerOptions options) {
    Workload.Plan plan = workload.prepare(session(), 1_000_000, 0);
    Workload.Values noise = (number, dueNanos) -> plan.payload(number, 0);
    try (Producer producer = options.build(Producer.builder(session().connection()))) {
      plan.send(producer, plan.warmup(), noise, dueNanos -> {});
      var measured = new Measurement();
      plan.send(
          producer,
          plan.records(),
          noise,
          dueNanos -> measured.timed(plan.recordBytes(), dueNanos));
      measured.print(session(), "send to acknowledgement");
    }
  }

  @Command(
      name = "consume",
      description = "Read a topic from its start to its end, as fast as possible.")
  void consume(
      @Option(names = "--topic", paramLabel = "T", defaultValue = "bench", description = TOPIC)
          String topic,
      @Option(
              names = "--records",
              paramLabel = "N",
              description = "Stop after this many. Default: all.")
          @Nullable Long records,
      @Option(
              names = "--warmup",
              paramLabel = "N",
              defaultValue = "200000",
              description = "Records to read first, untimed. Default: 200000.")
          long warmup) {
    long limit = records == null ? Long.MAX_VALUE : records;
    WrongUsageException.requireRange("--records", limit, 1, Long.MAX_VALUE);
    WrongUsageException.requireRange("--warmup", warmup, 0, Long.MAX_VALUE);
    try (Consumer consumer = consumer()) {
      Map<TopicPartition, EndOffset> ends = consumer.endOffsets(consumer.partitionsFor(topic));
      consumer.assign(ends.keySet());
      readFromStart(consumer, ends, warmup);
      Measurement measured = readFromStart(consumer, ends, limit);
      if (measured.records() == 0) {
        throw new CommandFailedException(
            "Topic " + topic + " is empty. Fill it with: quorumlog bench produce");
      }
      measured.print(session(), "");
    }
  }

  @Command(
      name = "latency",
      description =
          "Write at a fixed rate, and time each record from when it was due to when a consumer has it.")
  void latency(@Mixin Workload workload, @Mixin ProducerOptions options) {
    Workload.Plan plan = workload.prepare(session(), 10_000, 1000);
    WrongUsageException.requireRange("--rate", plan.rate(), 1, Long.MAX_VALUE);
    WrongUsageException.requireRange(
        "--record-size", plan.recordBytes(), Stamp.BYTES, Long.MAX_VALUE);
    try (Consumer consumer = consumer();
        Producer producer =
            options.build(Producer.builder(session().connection()).linger(Duration.ZERO))) {
      Map<TopicPartition, EndOffset> ends =
          consumer.endOffsets(consumer.partitionsFor(plan.topic()));
      consumer.assign(ends.keySet());
      ends.forEach((partition, end) -> consumer.seek(partition, end.offset()));
      roundTrips(plan, plan.warmup(), producer, consumer);
      roundTrips(plan, plan.records(), producer, consumer).print(session(), "due time to consumer");
    }
  }

  /** Marks a record with its run, so that nobody else's is timed, and with when it was due. */
  private record Stamp(long run, long dueNanos) {
    static final int BYTES = 2 * Long.BYTES;

    static Optional<Stamp> of(@Nullable ByteString value) {
      if (value == null || value.size() < BYTES) {
        return Optional.empty();
      }
      ByteBuffer bytes = value.substring(0, BYTES).asReadOnlyByteBuffer();
      return Optional.of(new Stamp(bytes.getLong(), bytes.getLong()));
    }

    ByteString bytes() {
      return ByteString.copyFrom(ByteBuffer.allocate(BYTES).putLong(run).putLong(dueNanos).flip());
    }
  }

  private Measurement roundTrips(
      Workload.Plan plan, long count, Producer producer, Consumer consumer) {
    long run = new SplittableRandom().nextLong();
    Workload.Values stamped =
        (number, dueNanos) ->
            new Stamp(run, dueNanos).bytes().concat(plan.payload(number, Stamp.BYTES));
    var measured = new Measurement();
    CompletableFuture<Void> sending =
        CompletableFuture.runAsync(
            () -> plan.send(producer, count, stamped, dueNanos -> {}),
            task -> new Thread(task, "bench-sender").start());
    try {
      while (measured.records() < count && !sending.isCompletedExceptionally()) {
        for (ConsumerRecord record : consumer.poll(POLL)) {
          Stamp.of(record.value())
              .filter(stamp -> stamp.run() == run)
              .ifPresent(stamp -> measured.timed(plan.recordBytes(), stamp.dueNanos()));
        }
        if (sending.isDone()) {
          measured.requireProgress(session().timeout());
        }
      }
    } catch (RuntimeException e) {
      plan.failure().compareAndSet(null, e);
    }
    sending.join();
    plan.throwIfFailed();
    return measured;
  }

  private Measurement readFromStart(
      Consumer consumer, Map<TopicPartition, EndOffset> ends, long limit) {
    consumer.seekToBeginning(ends.keySet());
    var measured = new Measurement();
    while (measured.records() < limit
        && ends.entrySet().stream()
            .anyMatch(end -> consumer.position(end.getKey()) < end.getValue().offset())) {
      List<ConsumerRecord> records = consumer.poll(POLL);
      records = records.subList(0, (int) Math.min(records.size(), limit - measured.records()));
      measured.counted(
          records.size(),
          records.stream()
              .map(ConsumerRecord::value)
              .filter(Objects::nonNull)
              .mapToLong(ByteString::size)
              .sum());
      measured.requireProgress(session().timeout());
    }
    return measured;
  }

  private Consumer consumer() {
    return Consumer.builder(session().connection())
        .autoOffsetReset(OffsetReset.EARLIEST)
        .maxPollRecords(POLL_RECORDS)
        .build();
  }
}
