package dev.quorumlog.admin.bench;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.TopicInfo;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What a benchmark writes, and how fast. */
final class Workload {
  /** Far larger than a batch or a storage block, so no compressor sees the same bytes twice. */
  private static final int NOISE_BYTES = 32 << 20;

  @Option(names = "--topic", paramLabel = "T", description = Bench.TOPIC)
  private String topic = "bench";

  @Option(
      names = "--partitions",
      paramLabel = "N",
      description = "If the topic has to be created. Default: 12.")
  private int partitions = 12;

  @Option(
      names = "--replication-factor",
      paramLabel = "N",
      description = "If the topic has to be created.")
  private @Nullable Integer replicationFactor;

  @Option(names = "--config", paramLabel = "K=V", description = "If the topic has to be created.")
  private Map<String, String> configs = new LinkedHashMap<>();

  @Option(
      names = {"--records", "--num-records"},
      paramLabel = "N",
      description = "Records to time. Default: 1000000; for latency, 10000.")
  private @Nullable Long records;

  @Option(
      names = "--record-size",
      paramLabel = "BYTES",
      description = "Random bytes in each value. Default: 350.")
  private int recordBytes = 350;

  @Option(
      names = "--rate",
      paramLabel = "N",
      description = "Records a second. Default: no limit; for latency, 1000.")
  private @Nullable Long rate;

  @Option(
      names = "--warmup",
      paramLabel = "N",
      description = "Records to send first, untimed. Default: a fifth of --records.")
  private @Nullable Long warmup;

  /** Checks the options, and creates the topic if it is missing. */
  Plan prepare(Session session, long defaultRecords, long defaultRate) {
    long count = records == null ? defaultRecords : records;
    long untimed = warmup == null ? count / 5 : warmup;
    long perSecond = rate == null ? defaultRate : rate;
    WrongUsageException.requireRange("--records", count, 1, Long.MAX_VALUE);
    WrongUsageException.requireRange("--warmup", untimed, 0, Long.MAX_VALUE);
    WrongUsageException.requireRange("--rate", perSecond, 0, Long.MAX_VALUE);
    WrongUsageException.requireRange("--record-size", recordBytes, 1, NOISE_BYTES / 2);

    var wanted =
        NewTopic.newBuilder().setName(topic).setPartitions(partitions).putAllConfigs(configs);
    Optional.ofNullable(replicationFactor).ifPresent(wanted::setReplicationFactor);
    try {
      session.admin().createTopic(wanted.build());
    } catch (QuorumlogException e) {
      if (e.code() != ErrorCode.TOPIC_ALREADY_EXISTS) {
        throw e;
      }
    }
    TopicInfo actual = session.topic(topic);
    session
        .terminal()
        .say(
            "Topic %s: partitions %s, replication factor %s, min.insync.replicas %s. Sending %s records to warm up, then %s.",
            topic,
            actual.getPartitionsCount(),
            actual.getReplicationFactor(),
            actual.getMinInsyncReplicas(),
            untimed,
            count);
    byte[] noise = new byte[NOISE_BYTES];
    new SplittableRandom().nextBytes(noise);
    ByteString values = UnsafeByteOperations.unsafeWrap(noise);
    return new Plan(topic, count, untimed, perSecond, recordBytes, values, new AtomicReference<>());
  }

  /** Makes the value of one record. */
  interface Values {
    ByteString of(long number, long dueNanos);
  }

  /** A checked workload. A rate of 0 means no limit. The first failure ends all sending. */
  record Plan(
      String topic,
      long records,
      long warmup,
      long rate,
      int recordBytes,
      ByteString noise,
      AtomicReference<Throwable> failure) {
    /** Random bytes for one record, less those that the caller adds. */
    ByteString payload(long number, int reservedBytes) {
      int from = (int) (number % (noise.size() / recordBytes)) * recordBytes;
      return noise.substring(from, from + recordBytes - reservedBytes);
    }

    /**
     * Sends records and waits for them all. At a fixed rate each is due at a time that does not
     * depend on the ones before, so a stall counts against every record that it delays.
     */
    void send(Producer producer, long count, Values values, LongConsumer onAcknowledged) {
      long startNanos = System.nanoTime();
      for (long number = 0; number < count && failure.get() == null; number++) {
        long dueNanos =
            rate == 0 ? System.nanoTime() : sleepUntil(startNanos + (long) (number * 1e9 / rate));
        producer
            .send(ProducerRecord.of(topic, null, values.of(number, dueNanos)))
            .whenComplete(
                (written, problem) -> {
                  if (problem == null) {
                    onAcknowledged.accept(dueNanos);
                  } else {
                    failure.compareAndSet(null, problem);
                  }
                });
      }
      producer.flush();
      throwIfFailed();
    }

    void throwIfFailed() {
      Throwable first = failure.get();
      if (first != null) {
        throw new CompletionException(first);
      }
    }

    private static long sleepUntil(long dueNanos) {
      while (dueNanos - System.nanoTime() > 0) {
        LockSupport.parkNanos(dueNanos - System.nanoTime());
      }
      return dueNanos;
    }
  }
}
