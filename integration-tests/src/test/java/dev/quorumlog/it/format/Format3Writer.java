package dev.quorumlog.it.format;

import static dev.quorumlog.it.format.Contents.numbered;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.ShareConsumer;
import dev.quorumlog.client.SharedRecord;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.kafka.JavaClients;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Adds to {@link Contents} what the first release could not store. */
record Format3Writer(Cluster cluster) {
  static final TopicPartition LEDGER = new TopicPartition("ledger", 0);

  /** It comes first, so that the backup has it too. */
  void write() {
    writeAccess();
    writeGroups();
    writeQueue();
    writeTransactions();
  }

  private void writeAccess() {
    run("acl allow bob write --topic-prefix led");
    run("acl deny bob write --topic ledger --host 10.0.0.0/8");
    run("quota set --user bob --client till --produce 1000 --fetch 2000");
    run("quota set --address 10.0.0.7 --connections 3");
  }

  /** The group {@code standing} will be of the consumer protocol. Static members stay. */
  private void writeGroups() {
    run("group config standing --set consumer.session.timeout.ms=3600000");
    cluster.createTopic("jobs", "2:3:1");
    try (var member =
        JavaClients.consumer(
            cluster,
            "group.id=classic",
            "group.protocol=classic",
            "group.instance.id=till-2",
            "session.timeout.ms=1800000",
            "enable.auto.commit=false")) {
      member.subscribe(List.of("jobs"));
      Patience.await("an assignment")
          .until(
              () -> {
                member.poll(Duration.ofMillis(100));
                return !member.assignment().isEmpty();
              });
    }
  }

  /** Of five jobs, 0 and 2 are done, 1 has failed once, 3 is given up and 4 was never begun. */
  private void writeQueue() {
    var partitions = new Partitions(cluster);
    partitions.write("jobs", 0, numbered("job", 0, 4));
    try (ShareConsumer worker = worker(cluster)) {
      List<SharedRecord> jobs = take(worker, 4);
      assertThat(worker.accept(jobs.get(0))).isTrue();
      assertThat(worker.accept(jobs.get(2))).isTrue();
      assertThat(worker.reject(jobs.get(3))).isTrue();
      assertThat(worker.release(jobs.get(1))).isTrue();
    }
    partitions.write("jobs", 0, numbered("job", 4, 5));
  }

  /** Each has a record and an offset of the group {@code audit}. The last stays open. */
  private void writeTransactions() {
    cluster.createTopic(LEDGER.topic(), "3:1:2");
    // A producer that closes aborts, so this one is left to end with the process.
    Producer producer = bookkeeper(cluster);
    try (Consumer audit =
        Consumer.builder(connection(cluster)).group("audit").autoCommit(false).build()) {
      audit.assign(List.of(LEDGER));
      begin(producer, "committed", audit, 1);
      producer.commitTransaction();
      begin(producer, "aborted", audit, 2);
      producer.abortTransaction();
      begin(producer, "open", audit, 3);
    }
  }

  private static void begin(Producer producer, String value, Consumer audit, long offset) {
    producer.beginTransaction();
    producer.send(ProducerRecord.ofText(LEDGER.topic(), null, value)).join();
    audit.seek(LEDGER, offset);
    producer.sendOffsetsToTransaction(audit);
  }

  /** Takes over the transactional id. */
  static Producer bookkeeper(Cluster cluster) {
    Producer producer =
        Producer.builder(connection(cluster))
            .transactionalId("bookkeeper")
            .transactionTimeout(Duration.ofMinutes(15))
            .build();
    producer.initTransactions();
    return producer;
  }

  static ShareConsumer worker(Cluster cluster) {
    return ShareConsumer.builder(connection(cluster), "workers", List.of("jobs"))
        .fromBeginning(true)
        .maxPollRecords(5)
        .build();
  }

  /** Locks are not stored, so a job comes again if leaders move back after a restart. */
  static List<SharedRecord> take(ShareConsumer worker, int count) {
    Map<Long, SharedRecord> jobs = new TreeMap<>();
    Patience.await(count + " jobs")
        .until(
            () -> {
              worker
                  .poll(Duration.ofMillis(100))
                  .forEach(job -> jobs.put(job.record().offset(), job));
              return jobs.size() >= count;
            });
    return List.copyOf(jobs.values());
  }

  static ConnectionSettings connection(Cluster cluster) {
    return ConnectionSettings.of(cluster.grpcBootstrap());
  }

  private void run(String command) {
    cluster.cli().run(command.split(" ")).succeeded();
  }
}
