package dev.quorumlog.it.benchmark;

import com.google.common.util.concurrent.Futures;
import dev.quorumlog.it.kit.Patience;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.common.config.ConfigResource;

/**
 * Share groups: eight workers on one partition. Kafka's workers take seconds to get their
 * partition, so each group serves all of its runs, and the contenders do not alternate.
 *
 * @param backlog the most jobs in a run
 * @param end no further failover is begun after this
 */
record Queues(
    List<Contender> contenders,
    int rounds,
    double seconds,
    long backlog,
    Instant end,
    Results results) {
  /** Both systems get faster for this many runs. */
  private static final int WARM_RUNS = 18;

  /** For a contender whose brokers another has warmed. */
  private static final int LATER_WARM_RUNS = 3;

  private static final byte[] JOB = new byte[Contender.RECORD_BYTES];

  void compare() {
    Set<Brokers> warmed = new HashSet<>();
    contenders.forEach(
        each -> rate(each, warmed.add(each.brokers()) ? WARM_RUNS : LATER_WARM_RUNS));
    for (int round = 0; round < rounds; round++) {
      for (Contender contender : contenders) {
        if (!contender.flushEachWrite() && (round == 0 || Instant.now().isBefore(end))) {
          results.add(
              "Gap in jobs after SIGKILL of the leader (ms)",
              contender.name(),
              gapMillis(contender));
        }
      }
    }
  }

  private void rate(Contender contender, int warmRuns) {
    String topic = createQueue(contender);
    long written = fill(contender, topic, backlog);
    try (var workers = new Workers(contender, topic, OptionalInt.empty())) {
      workers.awaitAll(Duration.ZERO);
      // An acceptance is only as durable as the share coordinator's own log.
      if (contender.brokers() instanceof KafkaBrokers kafka) {
        kafka.flushInternalLog("__share_group_state", contender.flushEachWrite());
      }
      for (int run = -warmRuns; run < rounds; run++) {
        workers.rest(true);
        written +=
            fill(contender, topic, Math.max(0, backlog - (written - workers.accepted.get())));
        double rate = run(workers);
        System.err.printf("%s: %s jobs/s%n", contender.name(), Results.number(rate));
        if (run >= 0) {
          results.add(
              "Jobs, 8 workers on one partition (thousand/s)", contender.name(), rate / 1000);
        }
      }
    }
    contender.brokers().deleteTopic(topic);
  }

  /** It stops short of the last jobs, for which workers would wait with nothing to do. */
  private double run(Workers workers) {
    long before = workers.accepted.get();
    long began = System.nanoTime();
    workers.rest(false);
    while (System.nanoTime() - began < seconds * 1e9
        && workers.accepted.get() - before < backlog * 0.95) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
    }
    return (workers.accepted.get() - before) * 1e9 / (System.nanoTime() - began);
  }

  private double gapMillis(Contender contender) {
    Brokers brokers = contender.brokers();
    String topic = createQueue(contender);
    fill(contender, topic, 50_000);
    int victim = brokers.leader(topic);
    double gap;
    try (var workers = new Workers(contender, topic, OptionalInt.of(5))) {
      workers.awaitAll(Duration.ofMillis(20));
      awaitJobs(workers, 500);
      workers.longestGapNanos.set(0);
      brokers.signal(victim, "KILL");
      brokers.awaitExit(victim);
      awaitJobs(workers, 1000);
      gap = workers.longestGapNanos.get() / 1e6;
      workers.rest(true);
      brokers.start(victim);
      brokers.awaitInSync(topic);
    }
    brokers.deleteTopic(topic);
    return gap;
  }

  private static void awaitJobs(Workers workers, int more) {
    long until = workers.accepted.get() + more;
    Patience.await("jobs to be done").until(() -> workers.accepted.get() >= until);
  }

  /** Makes a topic, and has the group of its name start at its first record. */
  private static String createQueue(Contender contender) {
    String topic = contender.brokers().createTopic(1, contender.flushEachWrite());
    var earliest =
        new AlterConfigOp(
            new ConfigEntry("share.auto.offset.reset", "earliest"), AlterConfigOp.OpType.SET);
    try (Admin admin = contender.brokers().admin()) {
      Futures.getUnchecked(
          admin
              .incrementalAlterConfigs(
                  Map.of(new ConfigResource(ConfigResource.Type.GROUP, topic), List.of(earliest)))
              .all());
    }
    return topic;
  }

  /** Every contender gets the batches of Kafka's producer with its defaults. */
  private static long fill(Contender contender, String topic, long jobs) {
    AtomicLong written = new AtomicLong();
    var driver = new KafkaDriver(contender.brokers().bootstrap(0));
    try (Driver.Writer writer = driver.writer(topic, Driver.Tuning.DEFAULT)) {
      for (long sent = 0; sent < jobs; sent++) {
        writer.send(0, JOB, failure -> written.addAndGet(failure == null ? 1 : 0));
      }
    }
    return written.get();
  }
}
