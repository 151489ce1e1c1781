package dev.quorumlog.it.benchmark;

import dev.quorumlog.it.benchmark.Driver.Tuning;
import dev.quorumlog.it.kit.Patience;
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;

/** One column of the table: brokers, a client, and whether the topic asks for an fsync. */
record Contender(String name, Brokers brokers, Driver driver, boolean flushEachWrite) {
  static final int RECORD_BYTES = 350;

  /** Three copies of this many stay under 2 GB. */
  private static final long MAX_RECORDS = 1_700_000;

  private static final long SECOND = TimeUnit.SECONDS.toNanos(1);
  private static final byte[][] VALUES =
      IntStream.range(0, 4096).mapToObj(Contender::noise).toArray(byte[][]::new);

  /** One run at full speed. CPU is in milliseconds for each MB of values. */
  record Flood(
      double recordsPerSecond, double brokerCpu, double loopCpu, double residentMegabytes) {}

  Flood flood(int partitions, Tuning tuning, double seconds) {
    return flood(partitions, tuning, seconds, MAX_RECORDS);
  }

  /** Writes as fast as it can, through the last acknowledgement. */
  Flood flood(int partitions, Tuning tuning, double seconds, long maxRecords) {
    String topic = createTopic(partitions);
    Flood flood = flood(topic, tuning, maxRecords, lasting(seconds));
    brokers.deleteTopic(topic);
    return flood;
  }

  /** Records a second from when other work starts, for as long as it goes on. */
  double produceRateWhile(Supplier<CompletableFuture<?>> work) {
    String topic = createTopic(12);
    CompletableFuture<?> running = work.get();
    Flood flood = flood(topic, Tuning.DEFAULT, Long.MAX_VALUE, () -> !running.isDone());
    running.join();
    brokers.deleteTopic(topic);
    return flood.recordsPerSecond();
  }

  private Flood flood(String topic, Tuning tuning, long maxRecords, BooleanSupplier more) {
    AtomicLong failed = new AtomicLong();
    long sent;
    long began;
    long brokerCpu;
    double loopCpu;
    try (Driver.Writer writer = driver.writer(topic, tuning)) {
      brokerCpu = brokers.cpuMillis();
      loopCpu = brokers.loopMillis();
      began = System.nanoTime();
      sent = send(maxRecords, more, writer, failed);
    }
    double rate = (double) sent * SECOND / (System.nanoTime() - began);
    requireNone(failed);
    double megabytes = sent * RECORD_BYTES / 1e6;
    return new Flood(
        rate,
        (brokers.cpuMillis() - brokerCpu) / megabytes,
        (brokers.loopMillis() - loopCpu) / megabytes,
        brokers.residentMegabytes());
  }

  /** The brokers' CPU while one consumer follows 2,000 partitions, of which ten get records. */
  double sparseCpuPercent(double seconds) {
    int partitions = 2000;
    double rate = 200;
    long counted = (long) (rate * seconds);
    String topic = createTopic(partitions);
    AtomicLong failed = new AtomicLong();
    AtomicLong sent = new AtomicLong();
    AtomicLong cpuMillis = new AtomicLong();
    try (Driver.Reader reader = driver.reader(topic);
        Driver.Writer writer = driver.writer(topic, Tuning.LOW_LATENCY)) {
      CompletableFuture<Void> read =
          inThread(() -> readAll(reader, () -> partitions + 2 * counted, stamp -> {}));
      pace(
          rate,
          () -> sent.get() < 2 * counted,
          due -> {
            // The first half only warms.
            if (sent.get() == counted) {
              cpuMillis.set(-brokers.cpuMillis());
            }
            int partition = (int) (sent.getAndIncrement() % 10);
            writer.send(partition, VALUES[0], failure -> count(failure, failed));
          });
      read.join();
      cpuMillis.addAndGet(brokers.cpuMillis());
    }
    requireNone(failed);
    brokers.deleteTopic(topic);
    return cpuMillis.get() / seconds / 10;
  }

  /** Makes a topic of that many records, which the caller deletes. */
  String store(long records, Tuning tuning) {
    String topic = createTopic(12);
    flood(topic, tuning, records, () -> true);
    brokers.awaitIdle();
    return topic;
  }

  /** Records a second, from the first send until a consumer that tails the topic has them all. */
  double tailingRate(double seconds) {
    String topic = createTopic(12);
    AtomicLong failed = new AtomicLong();
    AtomicLong toRead = new AtomicLong(Long.MAX_VALUE);
    AtomicLong lastReadAt = new AtomicLong();
    long sent;
    long began;
    try (Driver.Reader reader = driver.reader(topic);
        Driver.Writer writer = driver.writer(topic, Tuning.DEFAULT)) {
      CompletableFuture<Void> read =
          inThread(
              () -> {
                readAll(reader, toRead::get, stamp -> {});
                lastReadAt.set(System.nanoTime());
              });
      began = System.nanoTime();
      sent = send(MAX_RECORDS, lasting(seconds), writer, failed);
      toRead.set(sent + 12);
      read.join();
    }
    requireNone(failed);
    brokers.deleteTopic(topic);
    return (double) sent * SECOND / (lastReadAt.get() - began);
  }

  static CompletableFuture<Void> inThread(Runnable task) {
    return CompletableFuture.runAsync(task, runner -> new Thread(runner).start());
  }

  private static BooleanSupplier lasting(double seconds) {
    long end = System.nanoTime() + (long) (seconds * SECOND);
    return () -> System.nanoTime() < end;
  }

  private static long send(
      long maxRecords, BooleanSupplier more, Driver.Writer writer, AtomicLong failed) {
    long sent = 0;
    for (; sent < maxRecords && (sent % 256 != 0 || more.getAsBoolean()); sent++) {
      writer.send(null, VALUES[(int) (sent % VALUES.length)], failure -> count(failure, failed));
    }
    return sent;
  }

  /** The p99, in milliseconds, from when each record was due to when a tailing consumer had it. */
  double p99Millis(double recordsPerSecond, double seconds) {
    String topic = createTopic(12);
    long records = (long) Math.min(MAX_RECORDS, recordsPerSecond * seconds);
    Histogram latencies = new Histogram(3);
    AtomicLong failed = new AtomicLong();
    try (Driver.Reader reader = driver.reader(topic);
        Driver.Writer writer = driver.writer(topic, Tuning.LOW_LATENCY)) {
      // The first fifth opens the connections and is not counted.
      long countFrom = System.nanoTime() + (long) (records / 5 / recordsPerSecond * SECOND);
      CompletableFuture<Void> read =
          inThread(
              () ->
                  readAll(
                      reader,
                      () -> records + 12,
                      due -> {
                        if (due >= countFrom) {
                          latencies.recordValue((System.nanoTime() - due) / 1000);
                        }
                      }));
      AtomicLong sent = new AtomicLong();
      pace(
          recordsPerSecond,
          () -> sent.get() < records,
          due -> {
            byte[] value = VALUES[(int) (sent.getAndIncrement() % VALUES.length)].clone();
            writer.send(
                null,
                ByteBuffer.wrap(value).putLong(due).array(),
                failure -> count(failure, failed));
          });
      read.join();
    }
    requireNone(failed);
    brokers.deleteTopic(topic);
    return latencies.getValueAtPercentile(99) / 1000.0;
  }

  /**
   * The longest that any record waited for its acknowledgement, in milliseconds, while the leader
   * of partition 0 got a signal. After SIGTERM the wait covers its restart too.
   */
  double gapMillis(int partitions, String signal) {
    String topic = createTopic(partitions);
    int victim = brokers.leader(topic);
    AtomicLong failed = new AtomicLong();
    AtomicLong longest = new AtomicLong();
    AtomicLong sent = new AtomicLong();
    AtomicLong answered = new AtomicLong();
    try (Driver.Writer writer = driver.writer(topic, Tuning.FAILOVER)) {
      CompletableFuture<Void> strike =
          inThread(() -> strike(topic, victim, signal, sent, answered, longest));
      pace(
          500,
          () -> !strike.isDone(),
          due ->
              writer.send(
                  (int) (sent.getAndIncrement() % partitions),
                  VALUES[0],
                  failure -> {
                    count(failure, failed);
                    longest.accumulateAndGet(System.nanoTime() - due, Math::max);
                    answered.incrementAndGet();
                  }));
      strike.join();
    }
    requireNone(failed);
    if (signal.equals("STOP")) {
      brokers.signal(victim, "CONT");
    } else if (signal.equals("KILL")) {
      brokers.awaitExit(victim);
      brokers.start(victim);
    }
    brokers.awaitInSync(topic);
    brokers.deleteTopic(topic);
    return longest.get() / 1e6;
  }

  /**
   * Makes a topic and writes one record to each partition, so that every leader is known to work.
   */
  private String createTopic(int partitions) {
    String topic = brokers.createTopic(partitions, flushEachWrite);
    AtomicLong failed = new AtomicLong();
    try (Driver.Writer writer = driver.writer(topic, Tuning.LOW_LATENCY)) {
      for (int partition = 0; partition < partitions; partition++) {
        writer.send(partition, new byte[RECORD_BYTES], failure -> count(failure, failed));
      }
    }
    requireNone(failed);
    return topic;
  }

  private void strike(
      String topic,
      int victim,
      String signal,
      AtomicLong sent,
      AtomicLong answered,
      AtomicLong longest) {
    awaitFlowing(sent, answered, 1500);
    longest.set(0);
    brokers.signal(victim, signal);
    if (signal.equals("TERM")) {
      brokers.awaitExit(victim);
      brokers.start(victim);
      brokers.awaitInSync(topic);
    }
    awaitFlowing(sent, answered, 500);
  }

  /** Waits until that many more records are sent and next to none is unanswered. */
  private static void awaitFlowing(AtomicLong sent, AtomicLong answered, int more) {
    long until = sent.get() + more;
    Patience.await("acknowledgements to flow")
        .until(() -> sent.get() >= until && sent.get() - answered.get() < 25);
  }

  double readRate(String topic, long records) {
    try (Driver.Reader reader = driver.reader(topic)) {
      long began = System.nanoTime();
      readAll(reader, () -> records, stamp -> {});
      return (double) records * SECOND / (System.nanoTime() - began);
    }
  }

  private void readAll(Driver.Reader reader, LongSupplier records, LongConsumer stamps) {
    long[] read = {0};
    long deadline = System.nanoTime() + Patience.LIMIT.toNanos();
    while (read[0] < records.getAsLong()) {
      if (System.nanoTime() > deadline) {
        throw new IllegalStateException(
            name + " gave back " + read[0] + " of " + records.getAsLong() + " records");
      }
      reader.poll(
          stamp -> {
            read[0]++;
            stamps.accept(stamp);
          });
    }
  }

  /** Calls {@code send} with each record's due time, late if need be, but never early. */
  private static void pace(double recordsPerSecond, BooleanSupplier more, LongConsumer send) {
    long began = System.nanoTime();
    for (long number = 0; more.getAsBoolean(); number++) {
      long due = began + (long) (number * SECOND / recordsPerSecond);
      while (due > System.nanoTime()) {
        LockSupport.parkNanos(Math.max(due - System.nanoTime(), 200_000));
      }
      send.accept(due);
    }
  }

  private static void count(Throwable failure, AtomicLong failed) {
    if (failure != null && failed.getAndIncrement() == 0) {
      System.err.println("A write failed: " + failure);
    }
  }

  private void requireNone(AtomicLong failed) {
    if (failed.get() > 0) {
      throw new IllegalStateException(failed + " writes to " + name + " failed");
    }
  }

  private static byte[] noise(int seed) {
    byte[] value = new byte[RECORD_BYTES];
    new Random(seed).nextBytes(value);
    return value;
  }
}
