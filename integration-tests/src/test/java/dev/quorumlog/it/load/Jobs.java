package dev.quorumlog.it.load;

import com.google.common.collect.Sets;
import dev.quorumlog.it.history.Anomaly;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Stored;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.QueuesGrpc;
import dev.quorumlog.v1.ShareProgress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;

/** What a share group's workers have done, and the check of it against the logs. Thread-safe. */
final class Jobs {
  record Job(Partition partition, long offset) {
    /** Some jobs can never be done, and some always fail. */
    Acknowledgement.Type verdict() {
      if (offset % 97 == 0) {
        return Acknowledgement.Type.REJECT;
      }
      return offset % 101 == 0 ? Acknowledgement.Type.RELEASE : Acknowledgement.Type.ACCEPT;
    }
  }

  final String group;
  final String topic;

  private final Cluster cluster;
  private final String deadLetters;
  private final Set<Job> delivered = ConcurrentHashMap.newKeySet();
  private final Map<Job, Long> confirmedNanos = new ConcurrentHashMap<>();
  private final Queue<Anomaly> anomalies = new ConcurrentLinkedQueue<>();

  /** The topic must keep all its records. */
  Jobs(Cluster cluster, String topic) {
    this.cluster = cluster;
    this.topic = topic;
    group = topic + "-workers";
    deadLetters = topic + "-dead";
    cluster.createTopic(deadLetters, 1, 3, "errors.deadletterqueue.group.enable=true");
    cluster
        .cli()
        .run(
            "group",
            "config",
            group,
            "--set=share.auto.offset.reset=earliest",
            "--set=share.record.lock.duration.ms=5000",
            // Chaos finds the records that it may damage by their values, which must not be copied.
            "--set=errors.deadletterqueue.copy.record.enable=false",
            "--set=errors.deadletterqueue.topic.name=" + deadLetters)
        .succeeded();
  }

  /** The worker asked for it no earlier than that. */
  void delivered(Job job, long askedNanos) {
    delivered.add(job);
    if (confirmedNanos.getOrDefault(job, Long.MAX_VALUE) < askedNanos) {
      anomalies.add(new Anomaly(Anomaly.Kind.JOB_REPEATED, job + " came after it was accepted"));
    }
  }

  void confirmed(Job job) {
    if (job.verdict() == Acknowledgement.Type.ACCEPT
        && confirmedNanos.put(job, System.nanoTime()) != null) {
      anomalies.add(new Anomaly(Anomaly.Kind.JOB_REPEATED, job + " was accepted twice"));
    }
  }

  int accepted() {
    return confirmedNanos.size();
  }

  boolean areFinished() {
    List<ShareProgress> partitions =
        QueuesGrpc.newBlockingStub(cluster.anyBroker().channel())
            .withDeadlineAfter(30, TimeUnit.SECONDS)
            .describeShareOffsets(DescribeShareOffsetsRequest.newBuilder().setGroup(group).build())
            .getPartitionsList();
    return partitions.size() == Logs.partitionsOf(cluster, topic).size()
        && partitions.stream().allMatch(each -> each.hasLag() && each.getLag() == 0);
  }

  /** Accounts for every record, given those that the logs held before the work was finished. */
  List<Anomaly> check(List<Stored> records) {
    // Set.copyOf probes linearly, which takes minutes for an hour of neighbouring offsets.
    Set<Job> seen = new HashSet<>(delivered);
    Set<Job> dead = deadLetters();
    List<Anomaly> all = new ArrayList<>(anomalies);
    Set<Job> readable = new HashSet<>();
    for (Stored record : records) {
      var job = new Job(record.partition(), record.offset());
      readable.add(job);
      if (!dead.contains(job)
          && !(delivered.contains(job) && job.verdict() == Acknowledgement.Type.ACCEPT)) {
        all.add(
            new Anomaly(Anomaly.Kind.JOB_VANISHED, job + " was not done, and has no dead letter"));
      }
    }
    Logs.partitionsOf(cluster, topic).stream()
        .flatMap(partition -> Logs.read(cluster, partition).stream())
        .forEach(record -> readable.add(new Job(record.partition(), record.offset())));
    Sets.difference(seen, readable)
        .forEach(job -> all.add(new Anomaly(Anomaly.Kind.ABORTED_READ, job + " went to a worker")));
    return all;
  }

  private Set<Job> deadLetters() {
    Set<Job> dead = new HashSet<>();
    var request = Logs.request(new Partition(deadLetters, 0));
    FetchResponse page;
    do {
      page =
          Patience.await("a page of dead letters")
              .until(() -> cluster.anyBroker().log().fetch(request.build()), any -> true);
      for (PlainRecord letter : page.getRecordsList()) {
        Map<String, String> origin = new HashMap<>();
        letter
            .getHeadersList()
            .forEach(header -> origin.put(header.getKey(), header.getValue().toStringUtf8()));
        dead.add(
            new Job(
                new Partition(topic, Integer.parseInt(origin.get("__dlq.errors.partition"))),
                Long.parseLong(origin.get("__dlq.errors.offset"))));
      }
      request.setOffset(page.getNextOffset());
    } while (page.getNextOffset() < page.getEndOffset());
    return dead;
  }
}
