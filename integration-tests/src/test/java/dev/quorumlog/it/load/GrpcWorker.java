package dev.quorumlog.it.load;

import com.google.common.collect.Multimaps;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.ShareConsumer;
import dev.quorumlog.client.SharedRecord;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import java.time.Duration;
import java.util.List;

/** A worker of a share group, with our own client. */
final class GrpcWorker extends Loop {
  private final Jobs jobs;
  private final ShareConsumer consumer;

  GrpcWorker(Cluster cluster, Jobs jobs) {
    super(jobs.group + "-grpc", Duration.ofMillis(10));
    this.jobs = jobs;
    var connection =
        ConnectionSettings.of(cluster.grpcBootstrap()).withTimeout(Duration.ofSeconds(10));
    consumer =
        ShareConsumer.builder(connection, jobs.group, List.of(jobs.topic))
            .maxPollRecords(100)
            .build();
  }

  @Override
  void step() {
    long askedNanos = System.nanoTime();
    try {
      List<SharedRecord> held = consumer.poll(Duration.ofMillis(200));
      held.forEach(each -> jobs.delivered(job(each), askedNanos));
      Multimaps.index(held, each -> job(each).verdict())
          .asMap()
          .forEach(
              (verdict, records) -> {
                List<SharedRecord> lost = consumer.acknowledge(List.copyOf(records), verdict);
                records.stream()
                    .filter(each -> !lost.contains(each))
                    .forEach(each -> jobs.confirmed(job(each)));
              });
    } catch (QuorumlogException e) {
      if (!e.isRetriable()) {
        throw e;
      }
    }
  }

  @Override
  void end() {
    consumer.close();
  }

  private static Jobs.Job job(SharedRecord held) {
    return new Jobs.Job(
        new Partition(held.record().topic(), held.record().partition()), held.record().offset());
  }
}
