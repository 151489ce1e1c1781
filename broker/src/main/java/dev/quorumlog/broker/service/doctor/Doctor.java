package dev.quorumlog.broker.service.doctor;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.TransactionLogOperations;
import dev.quorumlog.broker.service.proxy.Brokers;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.DescribeProducersRequest;
import dev.quorumlog.v1.DescribeProducersResponse;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DoctorRequest;
import dev.quorumlog.v1.DoctorResponse;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.PartitionProducers;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Answers "can I lose data?" and "is it safe to restart that node?". */
public record Doctor(Brokers node, Probes probes, Executor workers) {
  private static final int MAX_FINDINGS = 200;
  private static final int ANSWER_MILLIS = 2000;

  /** Asks a broker for the open transactions of the partitions that it leads. */
  public static final DescribeProducersRequest OPEN_TRANSACTIONS =
      DescribeProducersRequest.newBuilder().setOnlyOpen(true).build();

  /** Asks for every topic, the internal one too. */
  public static final MetadataRequest EVERYTHING =
      MetadataRequest.newBuilder().setAllTopics(true).setIncludeInternal(true).build();

  public CompletableFuture<DoctorResponse> examine(DoctorRequest request) {
    var status =
        node.call(AdminOperations.CLUSTER_STATUS, ClusterStatusRequest.getDefaultInstance());
    var settings =
        node.call(AdminOperations.DESCRIBE_SETTINGS, DescribeSettingsRequest.getDefaultInstance());
    // The status waits until a starting node has heard from the leaders.
    var metadata = status.thenCompose(known -> node.call(LogOperations.METADATA, EVERYTHING));
    CompletableFuture<Chart> charted =
        CompletableFuture.allOf(status, settings, metadata)
            .thenApplyAsync(
                all -> new Chart(status.join(), metadata.join(), settings.join()), workers);
    if (request.hasRestart()) {
      return charted.thenApplyAsync(
          chart -> report(RestartRisks.of(chart, request.getRestart())), workers);
    }
    return charted.thenComposeAsync(
        chart ->
            probes
                .check(chart.status().getNodesList())
                .thenCombine(
                    groupRisks(),
                    (some, more) -> Stream.concat(some.stream(), more.stream()).toList())
                .thenCombineAsync(
                    openTransactions(chart),
                    (asked, open) -> fullReport(chart, asked, open),
                    workers),
        workers);
  }

  /** A broker that does not answer is left out, since other findings are about that. */
  private CompletableFuture<List<PartitionProducers>> openTransactions(Chart chart) {
    List<CompletableFuture<List<PartitionProducers>>> answers =
        chart.status().getNodesList().stream()
            .filter(each -> each.getIsBroker() && each.getBroker().getLive())
            .filter(each -> chart.status().getFormat() >= 2)
            .map(
                each ->
                    node.callNode(
                            each.getBroker().getId(),
                            TransactionLogOperations.DESCRIBE_PRODUCERS,
                            OPEN_TRANSACTIONS,
                            ANSWER_MILLIS)
                        .thenApply(DescribeProducersResponse::getPartitionsList)
                        .exceptionally(unanswered -> List.of()))
            .toList();
    return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
        .thenApply(all -> answers.stream().flatMap(answer -> answer.join().stream()).toList());
  }

  /** A coordinator that does not answer is left out, since other findings are about that. */
  private CompletableFuture<List<Finding>> groupRisks() {
    return node.call(GroupOperations.LIST_GROUPS, ListGroupsRequest.getDefaultInstance())
        .thenApply(ListGroupsResponse::getGroupsList)
        .exceptionally(unanswered -> List.of())
        .completeOnTimeout(List.of(), ANSWER_MILLIS, TimeUnit.MILLISECONDS)
        .thenComposeAsync(
            groups ->
                QueueRisks.survey(node, groups, ANSWER_MILLIS)
                    .thenApply(
                        queues ->
                            Stream.concat(queues.stream(), GroupRisks.of(groups).stream())
                                .toList()),
            workers);
  }

  private static DoctorResponse fullReport(
      Chart chart, List<Finding> asked, List<PartitionProducers> open) {
    List<Finding> findings = new ArrayList<>(asked);
    findings.addAll(NodeRisks.of(chart));
    findings.addAll(TopicRisks.of(chart));
    findings.addAll(DamageRisks.of(chart));
    findings.addAll(TransactionRisks.of(open));
    DoctorResponse.Builder whole = report(findings).toBuilder();
    chart.status().getNodesList().stream()
        .filter(NodeStatus::hasScrub)
        .forEach(node -> whole.putScrubs(node.getBroker().getId(), node.getScrub()));
    return whole.build();
  }

  private static DoctorResponse report(List<Finding> findings) {
    List<Finding> worst =
        findings.stream()
            .sorted(Comparator.comparing(Finding::getKind))
            .limit(MAX_FINDINGS)
            .toList();
    return DoctorResponse.newBuilder()
        .addAllFindings(worst)
        .setOmitted(findings.size() - worst.size())
        .build();
  }
}
