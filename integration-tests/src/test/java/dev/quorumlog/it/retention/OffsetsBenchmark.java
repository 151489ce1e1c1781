package dev.quorumlog.it.retention;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.GroupsGrpc;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** 1,000 groups commit 10,000 offsets a second, while the brokers' heaps and disks are watched. */
class OffsetsBenchmark {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  private static final int GROUPS = 1_000;
  private static final int OFFSETS_A_SECOND = 10_000;
  private static final int PARTITIONS = Integer.getInteger("partitions", 10);
  private static final int ROUNDS = Integer.getInteger("rounds", 10);
  private static final int ROUND_SECONDS = Integer.getInteger("seconds", 10);
  private static final long MB = 1_000_000;
  private static final Pattern TOTAL = Pattern.compile("Total\\s+\\d+\\s+(\\d+)");

  private final Semaphore inFlight = new Semaphore(GROUPS / 2);
  private final AtomicLongArray acknowledged = new AtomicLongArray(GROUPS);
  private final AtomicReference<Throwable> failure = new AtomicReference<>();
  private long sent;

  @Test
  void theHeapStaysFlatAndTheDiskBounded() throws IOException {
    Cluster cluster = CLUSTERS.start(Cluster.brokers(3).unset("store.memory.bytes"));
    cluster.createTopic("t", PARTITIONS, 3);
    Patience.await("a coordinator").until(() -> committed(cluster, 0) == -1);
    List<Long> heaps = new ArrayList<>();
    System.out.println("round  offsets/s  largest live heap  largest data directory");
    for (int round = 1; round <= ROUNDS; round++) {
      double rate = commitForARound(cluster);
      long heap = 0;
      for (Node broker : cluster.brokers()) {
        heap = Math.max(heap, liveHeapBytes(broker));
      }
      heaps.add(heap);
      System.out.printf(
          "%5d  %9.0f  %14.1f MB  %19d MB%n",
          round, rate, heap / (double) MB, Disks.largestBytes(cluster) / MB);
    }

    assertThat(failure.get()).isNull();
    for (int group = 0; group < GROUPS; group += 50) {
      assertThat(committed(cluster, group)).isEqualTo(acknowledged.get(group));
    }
    assertThat(Collections.max(heaps.subList(ROUNDS / 2, ROUNDS)))
        .isLessThan(Collections.max(heaps.subList(0, ROUNDS / 2)) + 3 * MB);
    assertThat(Disks.largestBytes(cluster)).isLessThan(250 * MB);
  }

  /** Returns the rate reached. Each group always uses the same broker, coordinator or not. */
  private double commitForARound(Cluster cluster) {
    int commits = ROUND_SECONDS * OFFSETS_A_SECOND / PARTITIONS;
    long started = System.nanoTime();
    for (int index = 0; index < commits; index++) {
      long dueNanos = started + TimeUnit.SECONDS.toNanos(ROUND_SECONDS) * index / commits;
      // Commits leave in bursts, so that the generator does not wake for each.
      if (dueNanos > System.nanoTime()) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
      }
      inFlight.acquireUninterruptibly();
      commit(cluster, (int) (sent % GROUPS), ++sent);
    }
    inFlight.acquireUninterruptibly(GROUPS / 2);
    inFlight.release(GROUPS / 2);
    return (double) commits * PARTITIONS * 1e9 / (System.nanoTime() - started);
  }

  private void commit(Cluster cluster, int group, long offset) {
    var commit = CommitOffsetsRequest.newBuilder().setGroup("group-" + group);
    for (int partition = 0; partition < PARTITIONS; partition++) {
      commit.addOffsetsBuilder().setTopic("t").setPartition(partition).setOffset(offset);
    }
    GroupsGrpc.newStub(cluster.node(group % 3 + 1).channel())
        .commitOffsets(
            commit.build(),
            new StreamObserver<>() {
              @Override
              public void onNext(CommitOffsetsResponse response) {
                if (response.getResultsList().stream()
                    .allMatch(result -> result.getCode() == ErrorCode.NONE)) {
                  acknowledged.accumulateAndGet(group, offset, Math::max);
                } else {
                  failure.compareAndSet(null, new AssertionError(response.toString()));
                }
              }

              @Override
              public void onError(Throwable cause) {
                failure.compareAndSet(null, cause);
                inFlight.release();
              }

              @Override
              public void onCompleted() {
                inFlight.release();
              }
            });
  }

  private static long committed(Cluster cluster, int group) {
    var fetch = FetchOffsetsRequest.newBuilder().setGroup("group-" + group);
    fetch.addPartitionsBuilder().setTopic("t");
    return cluster.anyBroker().groups().fetchOffsets(fetch.build()).getOffsets(0).getOffset();
  }

  /** A class histogram collects the garbage first. */
  private static long liveHeapBytes(Node broker) throws IOException {
    String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
    Process histogram =
        new ProcessBuilder(jcmd, Long.toString(broker.pid()), "GC.class_histogram")
            .redirectErrorStream(true)
            .start();
    String text = new String(histogram.getInputStream().readAllBytes(), UTF_8);
    Matcher total = TOTAL.matcher(text);
    assertThat(total.find()).as(text).isTrue();
    return Long.parseLong(total.group(1));
  }
}
