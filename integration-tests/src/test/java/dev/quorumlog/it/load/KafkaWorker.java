package dev.quorumlog.it.load;

import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A worker of a share group, with Kafka's client. */
final class KafkaWorker extends Loop {
  private final Jobs jobs;
  private final KafkaShareConsumer<byte[], byte[]> consumer;

  KafkaWorker(Cluster cluster, Jobs jobs) {
    super(jobs.group + "-kafka", Duration.ofMillis(10));
    this.jobs = jobs;
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            cluster.kafkaBootstrap(),
            "group.id",
            jobs.group,
            "share.acknowledgement.mode",
            "explicit",
            "max.poll.records",
            100,
            "fetch.max.wait.ms",
            200,
            "request.timeout.ms",
            5000);
    consumer =
        new KafkaShareConsumer<>(
            settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumer.subscribe(List.of(jobs.topic));
  }

  @Override
  void step() {
    List<Jobs.Job> held = new ArrayList<>();
    for (var record : consumer.poll(Duration.ofMillis(200))) {
      var job = new Jobs.Job(new Partition(record.topic(), record.partition()), record.offset());
      // The client fetches ahead, so nobody knows when it asked.
      jobs.delivered(job, Long.MIN_VALUE);
      consumer.acknowledge(record, AcknowledgeType.valueOf(job.verdict().name()));
      held.add(job);
    }
    if (!held.isEmpty()) {
      consumer
          .commitSync(Duration.ofSeconds(10))
          .forEach(
              (partition, failure) ->
                  held.stream()
                      .filter(
                          job ->
                              failure.isEmpty()
                                  && job.partition().number() == partition.partition())
                      .forEach(jobs::confirmed));
    }
  }

  @Override
  void end() {
    consumer.close(Duration.ofSeconds(10));
  }
}
