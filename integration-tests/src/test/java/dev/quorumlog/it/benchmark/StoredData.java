package dev.quorumlog.it.benchmark;

import static dev.quorumlog.it.benchmark.ScaleCluster.seconds;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.DeleteTopicRequest;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;

/**
 * Throughput with one lot of records stored, while a replica catches up, and with ten lots stored.
 * Each round takes one run of each kind, a lot long, on a new topic, and the ratios are of runs of
 * one round.
 */
final class StoredData {
  /** About 60 MB, so that three copies of eleven lots stay well under 3 GB. */
  private static final int LOT_RECORDS = 170_000;

  private static final int WARM_ROUNDS = 2;
  private static final int ROUNDS = 7;
  private static final int PAUSED = 3;
  private static final String BASE = "Produce with 60 MB stored (thousand records/s)";
  private static final String TENFOLD = "Produce with 600 MB stored (thousand records/s)";
  private static final String CATCH_UP = "Produce while a replica catches up (thousand records/s)";

  private final ScaleCluster cluster;
  private final Figures figures;
  private final List<ByteString> values =
      IntStream.range(0, 4096).mapToObj(StoredData::noise).toList();
  private long mostDiskBytes;

  StoredData(ScaleCluster cluster, Figures figures) {
    this.cluster = cluster;
    this.figures = figures;
  }

  void run() {
    for (int round = 0; round < WARM_ROUNDS + ROUNDS; round++) {
      round("stored-" + round, round < WARM_ROUNDS ? new Figures() : figures);
    }
    figures.add("Most data on disk in those runs (GB)", mostDiskBytes / 1e9);
  }

  private void round(String topic, Figures into) {
    Brokers brokers = cluster.brokers();
    cluster.create(List.of(topic), 12);
    try (Producer producer = Producer.builder(cluster.connection()).build()) {
      write(producer, topic, 1);
      cluster.awaitIdle();
      double base = write(producer, topic, 1);
      into.add(BASE, base);

      // A pause, unlike a restart, leaves the broker's JVM warm.
      brokers.signal(PAUSED, "STOP");
      write(producer, topic, 7);
      brokers.signal(PAUSED, "CONT");
      Patience.await("the paused broker to be back")
          .until(
              () ->
                  cluster.admin().clusterStatus().getNodesList().stream()
                      .allMatch(node -> node.getBroker().getLive()));
      double rate = write(producer, topic, 1);
      if (cluster.allPartitions(one -> one.getIsrCount() == 3)) {
        System.err.println("Not counted: the replica caught up before the run ended");
      } else {
        into.add(CATCH_UP, rate);
        into.add("While a replica catches up ÷ with 60 MB stored", rate / base);
      }

      cluster.awaitSettled();
      cluster.awaitIdle();
      // Untimed, so that the producer finds the leaders that have moved.
      new Roll(IntStream.range(0, 12).mapToObj(n -> new TopicPartition(topic, n)).toList())
          .write(producer);
      double tenfold = write(producer, topic, 1);
      into.add(TENFOLD, tenfold);
      into.add("With 600 MB stored ÷ with 60 MB", tenfold / base);
    }
    cluster.admin().deleteTopic(DeleteTopicRequest.newBuilder().setName(topic).build());
    cluster.awaitIdle();
  }

  /** Returns thousands of records a second, through the last acknowledgement. */
  private double write(Producer producer, String topic, int lots) {
    AtomicReference<Throwable> failed = new AtomicReference<>();
    int records = lots * LOT_RECORDS;
    double seconds =
        seconds(
            () -> {
              for (int sent = 0; sent < records; sent++) {
                ByteString value = values.get(sent % values.size());
                producer
                    .send(new ProducerRecord(topic, null, null, null, value, List.of()))
                    .whenComplete((written, failure) -> failed.compareAndSet(null, failure));
              }
              producer.flush();
            });
    if (failed.get() != null) {
      throw new IllegalStateException("A write failed", failed.get());
    }
    mostDiskBytes = Math.max(mostDiskBytes, cluster.diskBytes());
    return records / seconds / 1000;
  }

  private static ByteString noise(int seed) {
    byte[] value = new byte[Contender.RECORD_BYTES];
    new Random(seed).nextBytes(value);
    return ByteString.copyFrom(value);
  }
}
