package dev.quorumlog.it.benchmark;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.PartitionSet;
import dev.quorumlog.v1.TopicNames;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;

/**
 * A group of many members, with ten partitions for each, and the longest that a write to its
 * coordinator's broker waits while it rebalances. The members only heartbeat, over gRPC.
 */
final class LargeGroup {
  private static final String GROUP = "large";
  private static final int TOPICS = 10;
  private static final int THREADS = 32;
  private static final Duration CALM = Duration.ofSeconds(3);

  private final ScaleCluster cluster;
  private final Figures figures;
  private final int size;
  private final List<String> topics = IntStream.range(0, TOPICS).mapToObj(n -> "t" + n).toList();
  private final List<Member> members = new ArrayList<>();
  private final ScheduledExecutorService threads = Executors.newScheduledThreadPool(THREADS);
  private final AtomicLong longestWaitNanos = new AtomicLong();
  private final AtomicReference<Throwable> failure = new AtomicReference<>();
  private GroupsGrpc.GroupsBlockingStub coordinator;

  LargeGroup(ScaleCluster cluster, Figures figures, int size) {
    this.cluster = cluster;
    this.figures = figures;
    this.size = size;
  }

  void run(int rounds) {
    topics.forEach(topic -> cluster.create(List.of(topic), size));
    cluster.awaitSettled();
    var commit = CommitOffsetsRequest.newBuilder().setGroup(GROUP);
    commit.addOffsetsBuilder().setTopic(topics.get(0));
    cluster.admin().commitOffsets(commit.build());
    int broker =
        cluster
            .admin()
            .describeGroup(DescribeGroupRequest.newBuilder().setGroup(GROUP).build())
            .getCoordinator();
    ManagedChannel channel =
        Grpc.newChannelBuilder(
                cluster.brokers().address(QuorumlogBrokers.GRPC, broker),
                InsecureChannelCredentials.create())
            .build();
    coordinator = GroupsGrpc.newBlockingStub(channel);
    try (Producer producer = Producer.builder(cluster.connection()).linger(Duration.ZERO).build()) {
      var record = ProducerRecord.ofText(topics.get(0), "k", "v").withPartition(ledBy(broker));
      IntStream.range(0, 500).forEach(warming -> producer.send(record).join());
      cluster.awaitIdle();
      var writing =
          threads.scheduleWithFixedDelay(
              () -> write(producer, record), 0, 2, TimeUnit.MILLISECONDS);
      measure("all start at once", () -> join(size));
      for (int round = 0; round < rounds; round++) {
        measure("no rebalance", () -> Uninterruptibles.sleepUninterruptibly(CALM));
        measure("one leaves", () -> leave(1));
        measure("one joins", () -> join(1));
        measure("half leave", () -> leave(size / 2));
        measure("half join", () -> join(size / 2));
      }
      writing.cancel(false);
    } finally {
      threads.shutdownNow();
      channel.shutdownNow();
    }
  }

  private int ledBy(int broker) {
    var request = MetadataRequest.newBuilder().addTopics(topics.get(0)).build();
    return cluster.admin().metadata(request).getTopics(0).getPartitionsList().stream()
        .filter(partition -> partition.getLeader() == broker)
        .findFirst()
        .orElseThrow()
        .getPartition();
  }

  private void write(Producer producer, ProducerRecord record) {
    long began = System.nanoTime();
    try {
      producer.send(record).join();
    } catch (RuntimeException e) {
      failure.compareAndSet(null, e);
    }
    longestWaitNanos.accumulateAndGet(System.nanoTime() - began, Math::max);
  }

  private void measure(String what, Runnable change) {
    longestWaitNanos.set(0);
    double seconds =
        ScaleCluster.seconds(
            () -> {
              change.run();
              Patience.await("a balanced group")
                  .pollInterval(Duration.ofMillis(20))
                  .until(() -> failure.get() != null || isBalanced());
            });
    if (failure.get() != null) {
      throw new IllegalStateException("A member or the producer failed.", failure.get());
    }
    String name =
        String.format(
            Locale.ROOT, "%,d members on %,d partitions, %s: ", size, size * TOPICS, what);
    figures.add(name + "longest wait of a write (ms)", longestWaitNanos.get() / 1e6);
    figures.add(name + "time taken (s)", seconds);
  }

  private boolean isBalanced() {
    var counts = members.stream().mapToInt(member -> member.partitions).summaryStatistics();
    return counts.getSum() == (long) size * TOPICS && counts.getMax() - counts.getMin() <= 1;
  }

  private void join(int count) {
    for (int left = count; left > 0; left--) {
      Member member = new Member();
      members.add(member);
      threads.execute(member::heartbeat);
    }
  }

  private void leave(int count) {
    List<Member> leaving = members.subList(0, count);
    leaving.forEach(member -> member.leaving = true);
    leaving.clear();
  }

  private final class Member {
    private final MemberHeartbeatRequest.Builder request =
        MemberHeartbeatRequest.newBuilder()
            .setGroup(GROUP)
            .setType(GroupType.GROUP_TYPE_CONSUMER)
            .setMember(MemberIdentity.newBuilder().setMemberId(UUID.randomUUID().toString()))
            .setTopics(TopicNames.newBuilder().addAllNames(topics));
    private PartitionSet owned = PartitionSet.getDefaultInstance();
    volatile int partitions;
    volatile boolean leaving;

    @SuppressWarnings("FutureReturnValueIgnored") // A failure goes to `failure`.
    void heartbeat() {
      try {
        if (leaving) {
          request.getMemberBuilder().setGeneration(MemberEpochs.LEAVE);
          coordinator.memberHeartbeat(request.build());
          return;
        }
        MemberHeartbeatResponse answer = coordinator.memberHeartbeat(request.build());
        request
            .clearTopics()
            .clearOwned()
            .getMemberBuilder()
            .setGeneration(answer.getMemberEpoch());
        boolean changed = answer.hasAssignment() && !answer.getAssignment().equals(owned);
        if (changed) {
          owned = answer.getAssignment();
          request.setOwned(owned);
          partitions =
              owned.getTopicsList().stream().mapToInt(each -> each.getPartitionsCount()).sum();
        }
        threads.schedule(
            this::heartbeat, changed ? 0 : answer.getHeartbeatIntervalMs(), TimeUnit.MILLISECONDS);
      } catch (RuntimeException e) {
        failure.compareAndSet(null, e);
      }
    }
  }
}
