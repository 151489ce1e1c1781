package dev.quorumlog.broker.transport.http.monitor;

import dev.quorumlog.broker.contract.call.GroupTypes;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.service.metrics.Exposition;
import dev.quorumlog.broker.service.metrics.Metric;
import dev.quorumlog.broker.service.metrics.Timings;
import dev.quorumlog.broker.service.quota.Quotas.Flow;
import dev.quorumlog.broker.transport.descriptors.ClientConnections;
import dev.quorumlog.broker.transport.descriptors.Connections;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.internal.NodeCounts;
import dev.quorumlog.v1.CertificateStatus;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.DescribeReplicasResponse;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.PartitionProducers;
import dev.quorumlog.v1.ReplicaInfo;
import dev.quorumlog.v1.ScrubStatus;
import io.netty.handler.codec.http.HttpMethod;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Serves {@code /metrics}. Everything but the counters is worked out when it is scraped. */
public record MetricsRoutes(
    Observer observer, Timings timings, Connections connections, Executor worker) {

  public void addTo(Router router) {
    router.on(HttpMethod.GET, "/metrics", this::scrape);
  }

  private CompletableFuture<Response> scrape(Request request) {
    observer.admit(request);
    // A node that does not know the cluster's state still reports on its own process.
    CompletableFuture<Optional<ClusterStatusResponse>> status =
        observer.status().thenApply(Optional::of).exceptionally(unknown -> Optional.empty());
    var counts = status.thenComposeAsync(seen -> observer.counts(), worker);
    var lags = observer.lags();
    var transactions = status.thenComposeAsync(seen -> observer.openTransactions(), worker);
    boolean withPartitions = request.text("partitions").equals("true");
    CompletableFuture<DescribeReplicasResponse> replicas =
        status.thenComposeAsync(
            seen ->
                withPartitions && seen.isPresent()
                    ? observer.replicas(seen.get().getAnsweredBy())
                    : CompletableFuture.completedFuture(
                        DescribeReplicasResponse.getDefaultInstance()),
            worker);
    return CompletableFuture.allOf(status, counts, lags, transactions, replicas)
        .thenApplyAsync(
            all -> {
              Exposition page = new Exposition();
              addProcess(page);
              addConnections(page);
              for (Flow flow : Flow.values()) {
                page.add(
                    Metric.THROTTLED_REQUESTS_TOTAL,
                    observer.quotas().throttledRequests(flow),
                    flow.key());
              }
              addCounts(page, counts.join());
              status
                  .join()
                  .ifPresentOrElse(
                      seen -> addCluster(page, seen, counts.join()),
                      () -> page.flag(Metric.HAS_CONTROLLER, false));
              addLags(page, lags.join());
              transactions
                  .join()
                  .ifPresent(open -> addTransactions(page, open.getPartitionsList()));
              replicas.join().getReplicasList().forEach(replica -> addReplica(page, replica));
              return Response.text(200, Exposition.CONTENT_TYPE, page.text());
            },
            worker);
  }

  private void addProcess(Exposition page) {
    Runtime runtime = Runtime.getRuntime();
    long gcMillis =
        ManagementFactory.getGarbageCollectorMXBeans().stream()
            .mapToLong(GarbageCollectorMXBean::getCollectionTime)
            .filter(millis -> millis > 0)
            .sum();
    page.histogram(Metric.PRODUCE_SECONDS, timings.produce())
        .histogram(Metric.COMMIT_SECONDS, timings.commit())
        .histogram(Metric.FSYNC_SECONDS, timings.sync())
        .add(Metric.HEAP_USED_BYTES, runtime.totalMemory() - runtime.freeMemory())
        .add(Metric.HEAP_MAX_BYTES, runtime.maxMemory())
        .add(Metric.GC_SECONDS_TOTAL, gcMillis / 1000.0);
  }

  private void addConnections(Exposition page) {
    ClientConnections clients = connections.clients();
    for (ListenerName listener : clients.listeners()) {
      page.add(Metric.CONNECTIONS, clients.open(listener), listener)
          .add(Metric.REFUSED_CONNECTIONS_TOTAL, clients.refused(listener), listener);
    }
    page.add(Metric.CONNECTIONS, connections.peers().open(), ListenerName.PEER)
        .add(Metric.REFUSED_CONNECTIONS_TOTAL, connections.peers().refused(), ListenerName.PEER)
        .add(Metric.CLIENT_CONNECTIONS_MAX, clients.limit());
  }

  private static void addCounts(Exposition page, NodeCounts counts) {
    page.add(Metric.PRODUCED_RECORDS_TOTAL, counts.getAppendedRecords())
        .add(Metric.PRODUCED_BYTES_TOTAL, counts.getAppendedBytes())
        .add(Metric.FETCHED_BYTES_TOTAL, counts.getFetchedBytes())
        .add(Metric.ELECTIONS_TOTAL, counts.getElectionsWon())
        .add(Metric.DISCARDED_RECORDS_TOTAL, counts.getDiscardedRecords())
        .flag(Metric.DISK_STUCK, counts.getDiskStuck());
    counts
        .getRefusedBatchesMap()
        .forEach((error, count) -> page.add(Metric.FAILED_BATCHES_TOTAL, count, error));
  }

  private static void addCluster(Exposition page, ClusterStatusResponse status, NodeCounts counts) {
    page.flag(Metric.HAS_CONTROLLER, status.hasController())
        .add(Metric.UNCLEAN_ELECTIONS, counts.getUncleanElections())
        .add(Metric.LOST_RECORDS, counts.getLostRecords())
        .add(Metric.OFFLINE_OFFSET_PARTITIONS, counts.getOfflineOffsetPartitions())
        .add(Metric.PARTITIONS, status.getPartitions())
        .add(Metric.UNDER_REPLICATED_PARTITIONS, status.getUnderReplicated())
        .add(Metric.UNDER_MIN_ISR_PARTITIONS, status.getUnderMinIsr())
        .add(Metric.OFFLINE_PARTITIONS, status.getUnavailable())
        .add(Metric.MOVING_PARTITIONS, status.getMoving());
    for (NodeStatus node : status.getNodesList()) {
      int id = node.getBroker().getId();
      page.flag(Metric.NODE_UP, node.getBroker().getLive(), id)
          .add(Metric.NODE_REFILL_BYTES, node.getRefillBytes(), id);
      if (node.getBroker().getLive() && node.getDiskTotalBytes() > 0) {
        page.add(Metric.NODE_DISK_FREE_BYTES, node.getDiskFreeBytes(), id)
            .add(Metric.NODE_DISK_SIZE_BYTES, node.getDiskTotalBytes(), id)
            .flag(Metric.NODE_DISK_FULL, node.getDiskFull(), id);
      }
      for (CertificateStatus certificate : node.getCertificatesList()) {
        String listener = certificate.getListener();
        page.add(
                Metric.NODE_CERTIFICATE_REMAINING_SECONDS,
                certificate.getRemainingMs() / 1000,
                id,
                listener)
            .flag(
                Metric.NODE_KEYS_UNUSABLE, !certificate.getReloadFailure().isEmpty(), id, listener);
      }
      if (node.hasScrub()) {
        addScrub(page, node.getScrub(), id);
      }
      if (id == status.getAnsweredBy()) {
        page.add(Metric.BUILD_INFO, 1, id, node.getVersion())
            .add(Metric.LEADERS, node.getLeaders())
            .add(Metric.REPLICAS, node.getReplicas());
      }
    }
  }

  private static void addScrub(Exposition page, ScrubStatus scrub, int id) {
    page.add(Metric.NODE_DAMAGE_FOUND_TOTAL, scrub.getFoundEntries(), id)
        .add(Metric.NODE_DAMAGE_REPAIRED_TOTAL, scrub.getRepairedEntries(), id)
        .add(Metric.NODE_DAMAGE_UNREPAIRED, scrub.getUnrepairedEntries(), id)
        .add(Metric.NODE_REPAIR_FETCHED_BYTES_TOTAL, scrub.getFetchedBytes(), id)
        .add(Metric.NODE_FILE_REPAIRS_TOTAL, scrub.getFileRepairs(), id)
        .add(Metric.NODE_SCRUBBED_BYTES_TOTAL, scrub.getScrubbedBytes(), id)
        .add(Metric.NODE_SCRUB_UNREADABLE, scrub.getUnreadable(), id);
    if (scrub.hasLastPassAgeMs()) {
      page.add(Metric.NODE_SCRUB_AGE_SECONDS, scrub.getLastPassAgeMs() / 1000.0, id);
    }
  }

  private static void addTransactions(Exposition page, List<PartitionProducers> held) {
    long oldestMillis =
        held.stream()
            .flatMap(partition -> partition.getProducersList().stream())
            .mapToLong(producer -> producer.getTransaction().getAgeMs())
            .max()
            .orElse(0);
    page.add(Metric.TRANSACTION_PARTITIONS, held.size())
        .add(Metric.TRANSACTION_OLDEST_SECONDS, oldestMillis / 1000.0)
        .add(
            Metric.TRANSACTION_HELD_OFFSETS,
            held.stream().mapToLong(each -> each.getEndOffset() - each.getStableOffset()).sum());
  }

  private static void addLags(Exposition page, GroupLags survey) {
    page.flag(Metric.GROUP_LAG_COMPLETE, survey.complete());
    for (GroupSummary group : survey.groups()) {
      page.add(
          Metric.GROUP_MEMBERS,
          group.getMembers(),
          group.getGroup(),
          GroupTypes.label(group.getType()));
      if (group.getType() == GroupType.GROUP_TYPE_CONSUMER) {
        page.add(Metric.GROUP_HELD_UP_SECONDS, group.getHeldUpMs() / 1000.0, group.getGroup());
      }
    }
    survey
        .lags()
        .forEach(lag -> page.add(Metric.GROUP_LAG, lag.offsets(), lag.group(), lag.topic()));
    survey.shares().forEach((group, partitions) -> ShareMetrics.add(page, group, partitions));
  }

  private static void addReplica(Exposition page, ReplicaInfo replica) {
    String topic = replica.getTopic();
    int partition = replica.getPartition();
    page.add(Metric.REPLICA_SIZE_BYTES, replica.getSizeBytes(), topic, partition)
        .add(Metric.REPLICA_START_OFFSET, replica.getStartOffset(), topic, partition)
        .add(Metric.REPLICA_END_OFFSET, replica.getCommittedEndOffset(), topic, partition);
  }
}
