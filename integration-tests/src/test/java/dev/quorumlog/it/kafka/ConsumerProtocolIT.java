package dev.quorumlog.it.kafka;

import static dev.quorumlog.it.kafka.StockClientsIT.Client.RECENT_LIBRDKAFKA;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.ObjectArrays;
import com.google.common.util.concurrent.Futures;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Kafka's Java client and librdkafka with {@code group.protocol=consumer}. */
@Timeout(600)
class ConsumerProtocolIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(3));

  private static final String NEW = "group.protocol=consumer";
  private static final String COOPERATIVE =
      "partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor";

  private final Cluster cluster = CLUSTERS.shared();

  /**
   * What members did, as librdkafka.py prints it: "got", "gave" or "lost" with a time, or "read".
   */
  private final Queue<String> events = new ConcurrentLinkedQueue<>();

  @TempDir private Path directory;

  @Test
  void aPatternPicksUpANewTopicAndATransactionCommitsByEpoch() throws Exception {
    cluster.createTopic("logs-01", 1, 3);
    cluster.createTopic("logs-x", 1, 3);
    JavaClients.write(cluster, "logs-01", 0, 2);
    JavaClients.write(cluster, "logs-x", 2, 4);
    try (var consumer =
            JavaClients.consumer(cluster, NEW, "group.id=logs", "enable.auto.commit=false");
        var producer = JavaClients.producer(cluster, "transactional.id=logs")) {
      consumer.subscribe(new SubscriptionPattern("logs-[0-9]{2}"));
      assertThat(JavaClients.values(JavaClients.poll(consumer, 2))).containsExactly("0", "1");
      var earlier = consumer.groupMetadata();

      cluster.createTopic("logs-02", 1, 3);
      JavaClients.write(cluster, "logs-02", 4, 5);
      assertThat(JavaClients.values(JavaClients.poll(consumer, 1))).containsExactly("4");
      assertThat(consumer.groupMetadata().generationId()).isGreaterThan(earlier.generationId());

      var kept = new TopicPartition("logs-01", 0);
      producer.initTransactions();
      producer.beginTransaction();
      producer.sendOffsetsToTransaction(Map.of(kept, new OffsetAndMetadata(2)), earlier);
      producer.commitTransaction();
      assertThat(consumer.committed(Set.of(kept)).get(kept).offset()).isEqualTo(2);

      producer.beginTransaction();
      var gained = Map.of(new TopicPartition("logs-02", 0), new OffsetAndMetadata(1));
      assertThatThrownBy(() -> producer.sendOffsetsToTransaction(gained, earlier))
          .isInstanceOf(CommitFailedException.class);
      producer.abortTransaction();
    }
  }

  @Test
  @Slow
  void aLiveGroupChangesProtocolAndBackThroughKillsAndNoPartitionHasTwoOwners() throws Exception {
    Assumptions.assumeTrue(RECENT_LIBRDKAFKA.isInstalled(), "micromamba did not install it");
    cluster.createTopic("mixed", 12, 3);
    int written = 0;
    try (Admin admin = JavaClients.admin(cluster);
        Reader eager = new Reader("mixed");
        Program classic = librdkafka("own", "mixed", "mixed", "classic")) {
      awaitBalanced(admin, GroupType.CLASSIC, 2);
      written = write(written);
      try (Reader fresh = new Reader("mixed", NEW);
          Program stock = librdkafka("own", "mixed", "mixed", "consumer")) {
        awaitBalanced(admin, GroupType.CONSUMER, 4);
        for (int round = 0; round < 2; round++) {
          ConsumerGroupDescription before = describe(admin, "mixed");
          int changes = changes();
          cluster.kill(before.coordinator().id());
          written = write(written);
          cluster.startAll();
          assertThat(describe(admin, "mixed").members())
              .as("a failover is no rebalance")
              .containsExactlyInAnyOrderElementsOf(before.members());
          assertThat(changes()).isEqualTo(changes);

          try (Reader another = new Reader("mixed", NEW)) {
            Patience.await("the join").until(() -> describe(admin, "mixed").members().size() == 5);
            cluster.kill(describe(admin, "mixed").coordinator().id());
            written = write(written);
            awaitBalanced(admin, GroupType.CONSUMER, 5);
            cluster.startAll();
            another.requireAlive();
          }
          awaitBalanced(admin, GroupType.CONSUMER, 4);
        }
        events.addAll(stock.finish());
        fresh.requireAlive();
      }
      awaitBalanced(admin, GroupType.CLASSIC, 2);
      written = write(written);
      long total = written;
      Patience.await("everything to be committed")
          .until(
              () ->
                  admin
                          .listConsumerGroupOffsets("mixed")
                          .partitionsToOffsetAndMetadata()
                          .get()
                          .values()
                          .stream()
                          .mapToLong(OffsetAndMetadata::offset)
                          .sum()
                      == total);
      events.addAll(classic.finish());
      eager.requireAlive();
    } finally {
      cluster.startAll();
    }

    assertOneOwnerAtATime();
    assertThat(
            events.stream().filter(each -> each.startsWith("read")).map(each -> each.split(" ")[2]))
        .containsAll(JavaClients.numbers(0, written));
  }

  @Test
  @Slow
  void aCooperativeMemberSharesAGroupAndTheToolsShowIt() throws Exception {
    Installed.orSkip("Kafka's tools");
    cluster.createTopic("shown", 6, 3);
    try (Admin admin = JavaClients.admin(cluster);
        KafkaTools tools = new KafkaTools(cluster.kafkaBootstrap());
        Reader classic = new Reader("shown", COOPERATIVE)) {
      Patience.await("the first member").until(() -> changes() == 6);
      try (Reader fresh = new Reader("shown", NEW, "group.remote.assignor=range")) {
        Patience.await("the hand-over").until(() -> changes() == 12);
        assertThat(describe(admin, "shown").partitionAssignor()).isEqualTo("range");
        String groups = "consumer.group.ConsumerGroupCommand";
        assertThat(tools.run(groups, "--describe --group shown --members --verbose"))
            .contains("shown:0,1,2", "shown:3,4,5", "UPGRADED");
        assertThat(tools.run(groups, "--describe --group shown --state"))
            .containsPattern("range\\s+Stable\\s+2");
        assertThat(tools.run(groups, "--list --type consumer")).contains("shown");
        assertThat(tools.run("GroupsCommand", "--list"))
            .containsPattern("shown\\s+Consumer\\s+consumer");
        assertThat(cluster.cli().run("group", "describe", "shown").succeeded().err())
            .contains("State: Stable. Members: 2.", "Type: consumer.");
        fresh.requireAlive();
      }
      classic.requireAlive();
    }
    assertOneOwnerAtATime();
  }

  @Test
  @Slow
  void fiftyMembersStartAtOnceAndNoneIsToldThatItHasNoCommittedOffset() throws Exception {
    Assumptions.assumeTrue(RECENT_LIBRDKAFKA.isInstalled(), "micromamba did not install it");
    cluster.createTopic("crowd", 50, 3);
    Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
    try (var producer = JavaClients.producer(cluster);
        Admin admin = JavaClients.admin(cluster)) {
      List<Future<?>> writes = new ArrayList<>();
      for (int record = 0; record < 100; record++) {
        writes.add(
            producer.send(new ProducerRecord<>("crowd", record % 50, null, "" + record / 50)));
        offsets.put(new TopicPartition("crowd", record % 50), new OffsetAndMetadata(1));
      }
      writes.forEach(Futures::getUnchecked);
      admin.alterConsumerGroupOffsets("crowd", offsets).all().get();
    }

    try (Program crowd = librdkafka("crowd", "crowd", "50")) {
      assertThat(crowd.finish()).containsExactly("[1]");
    }

    List<Reader> readers = new ArrayList<>();
    try {
      for (int member = 0; member < 50; member++) {
        readers.add(new Reader("crowd", NEW, "auto.offset.reset=none", "enable.auto.commit=false"));
      }
      Patience.await("every member to read")
          .until(() -> readers.stream().allMatch(reader -> reader.hasRead || reader.done.isDone()));
      readers.forEach(Reader::requireAlive);
    } finally {
      readers.forEach(Reader::close);
    }
    assertThat(events).noneMatch(event -> event.startsWith("read") && event.endsWith(" 0"));
    assertOneOwnerAtATime();
  }

  private void assertOneOwnerAtATime() {
    Set<String> owned = new HashSet<>();
    List<String[]> changes =
        events.stream()
            .filter(event -> !event.startsWith("read"))
            .map(event -> event.split(" "))
            .sorted(Comparator.comparingLong(event -> Long.parseLong(event[2])))
            .toList();
    for (String[] change : changes) {
      assertThat(change[0]).as("nobody is fenced").isNotEqualTo("lost");
      assertThat(change[0].equals("got") ? owned.add(change[1]) : owned.remove(change[1]))
          .as("%s has one owner at a time", List.of(change))
          .isTrue();
    }
    assertThat(changes).isNotEmpty();
  }

  private int changes() {
    return (int) events.stream().filter(event -> !event.startsWith("read")).count();
  }

  private int write(int from) {
    try (var producer = JavaClients.producer(cluster)) {
      IntStream.range(from, from + 120)
          .mapToObj(n -> producer.send(new ProducerRecord<>("mixed", n % 12, null, "" + n)))
          .toList()
          .forEach(Futures::getUnchecked);
    }
    return from + 120;
  }

  private static void awaitBalanced(Admin admin, GroupType type, int members) {
    Patience.await(members + " members in a stable group of type " + type)
        .ignoreExceptions()
        .until(
            () -> describe(admin, "mixed"),
            group ->
                group.type() == type
                    && group.groupState() == GroupState.STABLE
                    && group.members().size() == members
                    && group.members().stream()
                        .allMatch(
                            each -> each.assignment().topicPartitions().size() >= 12 / members));
  }

  private static ConsumerGroupDescription describe(Admin admin, String group) {
    return Futures.getUnchecked(admin.describeConsumerGroups(List.of(group)).all()).get(group);
  }

  private Program librdkafka(String scenario, String... arguments) throws IOException {
    return new Program(directory, RECENT_LIBRDKAFKA.command(scenario, cluster, arguments));
  }

  /** A Java member, on its own thread, of the group that is named after its topic. */
  private final class Reader implements ConsumerRebalanceListener, AutoCloseable {
    private final CompletableFuture<Void> done;
    private volatile boolean stopping;
    private volatile boolean hasRead;

    Reader(String topic, String... settings) {
      String[] all = ObjectArrays.concat("group.id=" + topic, settings);
      done = CompletableFuture.runAsync(() -> read(topic, all), task -> new Thread(task).start());
    }

    private void read(String topic, String... settings) {
      try (KafkaConsumer<String, String> consumer = JavaClients.consumer(cluster, settings)) {
        consumer.subscribe(List.of(topic), this);
        while (!stopping) {
          for (var record : consumer.poll(JavaClients.POLL)) {
            events.add("read " + record.partition() + " " + record.value());
            hasRead = true;
          }
        }
      }
    }

    void requireAlive() {
      assertThat(done).isNotDone();
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      note("got", partitions);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      note("gave", partitions);
    }

    @Override
    public void onPartitionsLost(Collection<TopicPartition> partitions) {
      // The client also calls this if it is closed in the middle of a classic rebalance.
      note(stopping ? "gave" : "lost", partitions);
    }

    private void note(String event, Collection<TopicPartition> partitions) {
      long micros = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
      partitions.forEach(each -> events.add(event + " " + each.partition() + " " + micros));
    }

    @Override
    public void close() {
      stopping = true;
      done.join();
    }
  }
}
