package dev.quorumlog.it.load;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import com.google.common.collect.Maps;
import dev.quorumlog.it.history.Anomaly;
import dev.quorumlog.it.history.Checker;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Stored;
import dev.quorumlog.it.history.History;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.Acks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.GroupProtocol;
import org.slf4j.LoggerFactory;

/** Producers and consumer groups that run against some topics while a test does its worst. */
public final class Workload implements AutoCloseable {
  static {
    // Under faults, Kafka's clients warn of every retry.
    ((Logger) LoggerFactory.getLogger("org.apache.kafka")).setLevel(Level.OFF);
  }

  private final Cluster cluster;
  private final List<String> topics;
  private final List<Partition> partitions;
  private final History history = new History();
  private final List<Writer> writers = new ArrayList<>();
  private final List<Transactor> transactors = new ArrayList<>();
  private final Map<String, GroupWatch> groups = new LinkedHashMap<>();
  private final List<Loop> loops = new ArrayList<>();
  private final List<Jobs> queues = new ArrayList<>();
  private final List<Anomaly> jobAnomalies = new ArrayList<>();
  private StableWatch stableOffsets;
  private Duration pause = Duration.ofMillis(10);
  private int valueBytes = 100;

  /** It outlasts any outage, since Kafka's producer can double records when a batch expires. */
  private Duration kafkaDeliveryTimeout = Duration.ofMinutes(10);

  public Workload(Cluster cluster, String... topics) {
    this.cluster = cluster;
    this.topics = List.of(topics);
    partitions =
        this.topics.stream().flatMap(topic -> Logs.partitionsOf(cluster, topic).stream()).toList();
  }

  /** A producer and a group member on each listener, and a producer that never retries. */
  public static Workload onEveryListener(Cluster cluster, String... topics) {
    return new Workload(cluster, topics).addEveryListener();
  }

  public Workload addEveryListener() {
    for (ClientKind listener : ClientKind.values()) {
      produce(listener, Acks.ACKS_ALL);
    }
    return consume(ClientKind.GRPC, topics.get(0) + "-grpc")
        .consume(ClientKind.KAFKA, topics.get(0) + "-kafka");
  }

  /** Sets the pause between the bursts of producers that are added from now on. */
  public Workload pausing(Duration betweenBursts) {
    pause = betweenBursts;
    return this;
  }

  /** Sets the size of the values of producers that are added from now on. */
  public Workload sized(int bytes) {
    valueBytes = bytes;
    return this;
  }

  /** Sets {@code delivery.timeout.ms} for Kafka producers that are added from now on. */
  public Workload expiringAfter(Duration deliveryTimeout) {
    kafkaDeliveryTimeout = deliveryTimeout;
    return this;
  }

  public Workload produce(ClientKind listener, Acks acks) {
    var writer =
        new Writer(
            listener.name() + loops.size(),
            history,
            listener.sender(cluster, acks, kafkaDeliveryTimeout),
            acks == Acks.ACKS_ALL,
            partitions,
            listener == ClientKind.PLAIN ? 1 : 4,
            valueBytes,
            pause);
    writers.add(writer);
    return run(writer);
  }

  /**
   * Adds a transactional producer of each kind. Call it before adding readers, so that they read
   * committed records. The first partition must keep all its records.
   */
  public Workload transact(List<Partition> over) {
    for (TransactionKind kind : TransactionKind.values()) {
      var transactor = new Transactor(kind.name() + "-txn", cluster, kind, history, over, pause);
      transactors.add(transactor);
      run(transactor);
    }
    stableOffsets = new StableWatch(cluster, history, over);
    return run(stableOffsets);
  }

  /** Adds a member to a group. */
  public Workload consume(ClientKind listener, String group) {
    return consume(listener.member(cluster, group, topics, !transactors.isEmpty()), group);
  }

  /**
   * Adds Kafka's consumer with {@code group.protocol=consumer}. {@link #consume} adds a classic
   * one.
   */
  public Workload consumeByKafkasNewProtocol(String group) {
    return consume(
        new KafkaMember(cluster, group, topics, !transactors.isEmpty(), GroupProtocol.CONSUMER),
        group);
  }

  private Workload consume(Member member, String group) {
    if (!groups.containsKey(group)) {
      groups.put(group, new GroupWatch(group, cluster, history, partitions));
      run(groups.get(group));
    }
    return run(new Reader(group + loops.size(), history, member, groups.get(group)));
  }

  /** Adds a share group with a worker of each client, on a topic that keeps all its records. */
  public Workload work(String topic) {
    var jobs = new Jobs(cluster, topic);
    queues.add(jobs);
    return run(new GrpcWorker(cluster, jobs)).run(new KafkaWorker(cluster, jobs));
  }

  /** What is wrong with the history and with the share groups' work, once it is finished. */
  public List<Anomaly> anomalies() {
    return Stream.concat(Checker.check(history).stream(), jobAnomalies.stream()).toList();
  }

  private Workload run(Loop loop) {
    loops.add(loop);
    loop.start();
    return this;
  }

  public History history() {
    return history;
  }

  /** Waits until, on every partition, each producer has a new record acknowledged. */
  public void awaitWrites() {
    long since = history.nowMicros();
    Patience.await("every producer writes")
        .untilAsserted(
            () -> {
              loops.forEach(Loop::requireAlive);
              assertThat(writers.stream().flatMap(w -> w.idleSince(since).stream())).isEmpty();
              assertThat(transactors).flatMap(each -> each.idleSince(since)).isEmpty();
            });
  }

  /** Waits for that, and until each group has committed something new on every partition. */
  public void awaitProgress() {
    var before = new LinkedHashMap<GroupWatch, Map<Partition, Long>>();
    groups.values().forEach(group -> before.put(group, group.readSoFar()));
    Map<Jobs, Integer> accepted = Maps.toMap(queues, Jobs::accepted);
    awaitWrites();
    Patience.await("every group commits")
        .untilAsserted(
            () -> {
              loops.forEach(Loop::requireAlive);
              before.forEach((group, offsets) -> assertThat(group.stuckAt(offsets)).isEmpty());
              accepted.forEach((jobs, count) -> assertThat(jobs.accepted()).isGreaterThan(count));
            });
  }

  /** Stops the producers, lets the groups read to the end, and adds the logs to the history. */
  public void finish() {
    writers.forEach(Loop::askToStop);
    transactors.forEach(Loop::askToStop);
    writers.forEach(Loop::awaitStop);
    transactors.forEach(Loop::awaitStop);
    if (stableOffsets != null) {
      long since = history.nowMicros();
      Patience.await("every transaction ends")
          .untilAsserted(() -> assertThat(stableOffsets.unsettledSince(since)).isEmpty());
    }
    for (Partition partition : partitions) {
      long end =
          Logs.read(cluster, partition).stream().mapToLong(r -> r.offset() + 1).max().orElse(0);
      Patience.await("every group reads " + partition + " up to " + end)
          .until(
              () -> {
                loops.forEach(Loop::requireAlive);
                return groups.values().stream().allMatch(group -> group.hasRead(partition, end));
              });
    }
    for (Jobs jobs : queues) {
      List<Stored> records =
          Logs.partitionsOf(cluster, jobs.topic).stream()
              .flatMap(each -> Logs.read(cluster, each).stream())
              .toList();
      Patience.await(jobs.group + " finishes").until(jobs::areFinished);
      jobAnomalies.addAll(jobs.check(records));
    }
    close();
    // Read again: a write whose outcome is unknown may have landed, and been read, since.
    for (Partition partition : partitions) {
      for (Stored record : Logs.read(cluster, partition)) {
        history.add(record);
      }
    }
  }

  /** Requires progress, finishes, and requires a history with no anomaly. */
  public void verify() {
    awaitProgress();
    finish();
    Logs.assertNone(anomalies());
  }

  @Override
  public void close() {
    loops.forEach(Loop::askToStop);
    loops.forEach(Loop::awaitStop);
  }
}
