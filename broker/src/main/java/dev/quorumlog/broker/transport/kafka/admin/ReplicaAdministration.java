package dev.quorumlog.broker.transport.kafka.admin;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.DescribeReplicasResponse;
import dev.quorumlog.v1.ElectPreferredRequest;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.ReplicaInfo;
import dev.quorumlog.v1.TopicInfo;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignablePartition;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData.ReassignablePartitionResponse;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData.ReassignableTopicResponse;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData.DescribableLogDirTopic;
import org.apache.kafka.common.message.DescribeLogDirsResponseData;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsPartition;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsResult;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsTopic;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.ElectLeadersRequestData.TopicPartitions;
import org.apache.kafka.common.message.ElectLeadersResponseData;
import org.apache.kafka.common.message.ElectLeadersResponseData.PartitionResult;
import org.apache.kafka.common.message.ElectLeadersResponseData.ReplicaElectionResult;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData.ListPartitionReassignmentsTopics;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData.OngoingPartitionReassignment;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData.OngoingTopicReassignment;
import org.jspecify.annotations.Nullable;

/** ElectLeaders, AlterPartitionReassignments, ListPartitionReassignments and DescribeLogDirs. */
public final class ReplicaAdministration {
  private static final byte PREFERRED = 0;
  private static final byte UNCLEAN = 1;

  private record Partition(String topic, int index) {}

  private record Target(String topic, ReassignablePartition partition) {}

  private ReplicaAdministration() {}

  public static CompletableFuture<ElectLeadersResponseData> electLeaders(
      Exchange exchange, ElectLeadersRequestData request) {
    byte type = request.electionType();
    if (type != PREFERRED && type != UNCLEAN) {
      return completedFuture(
          new ElectLeadersResponseData().setErrorCode(Codes.of(ErrorCode.INVALID_REQUEST)));
    }
    if (request.topicPartitions() == null) {
      return exchange.withWholeView(
          AclRule.Operation.ALTER,
          ClusterView.allTopics(),
          view -> {
            List<Partition> needy = needingElection(view, type);
            return FanOut.eachKnown(needy, partition -> elect(exchange, type, partition))
                .thenApply(refusals -> elected(needy, refusals, false));
          },
          lack -> new ElectLeadersResponseData().setErrorCode(Codes.of(lack)));
    }
    List<Partition> named =
        List.copyOf(
            named(request.topicPartitions(), TopicPartitions::topic, TopicPartitions::partitions));
    return FanOut.each(named, partition -> elect(exchange, type, partition))
        .thenApply(refusals -> elected(named, refusals, true));
  }

  /** The partitions that a request lists by topic, in its order and each once. */
  private static <T> Set<Partition> named(
      @Nullable Collection<T> topics,
      Function<T, String> name,
      Function<T, List<Integer>> indexes) {
    Set<Partition> named = new LinkedHashSet<>();
    if (topics != null) {
      for (T topic : topics) {
        indexes.apply(topic).forEach(index -> named.add(new Partition(name.apply(topic), index)));
      }
    }
    return named;
  }

  private static List<Partition> needingElection(ClusterView view, byte type) {
    List<Partition> needy = new ArrayList<>();
    for (TopicInfo topic : view.topics()) {
      for (PartitionInfo info : topic.getPartitionsList()) {
        if (!info.hasLeader() || (type == PREFERRED && info.getLeader() != info.getReplicas(0))) {
          needy.add(new Partition(topic.getName(), info.getPartition()));
        }
      }
    }
    return needy;
  }

  private static CompletableFuture<Refusal> elect(
      Exchange exchange, byte type, Partition partition) {
    if (type == PREFERRED) {
      ElectPreferredRequest request =
          ElectPreferredRequest.newBuilder()
              .setTopic(partition.topic())
              .setPartition(partition.index())
              .build();
      return exchange.call(AdminOperations.ELECT_PREFERRED, request).thenApply(Outcome::refusal);
    }
    ElectUncleanRequest request =
        ElectUncleanRequest.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.index())
            .build();
    return exchange.call(AdminOperations.ELECT_UNCLEAN, request).thenApply(Outcome::refusal);
  }

  private static ElectLeadersResponseData elected(
      List<Partition> partitions, List<Refusal> refusals, boolean listNeedless) {
    Map<String, ReplicaElectionResult> topics = new LinkedHashMap<>();
    for (int index = 0; index < partitions.size(); index++) {
      Refusal refusal = refusals.get(index);
      if (listNeedless || refusal.getCode() != ErrorCode.ELECTION_NOT_NEEDED) {
        topics
            .computeIfAbsent(partitions.get(index).topic(), new ReplicaElectionResult()::setTopic)
            .partitionResult()
            .add(
                new PartitionResult()
                    .setPartitionId(partitions.get(index).index())
                    .setErrorCode(Codes.of(refusal))
                    .setErrorMessage(Codes.message(refusal)));
      }
    }
    return new ElectLeadersResponseData().setReplicaElectionResults(List.copyOf(topics.values()));
  }

  public static CompletableFuture<AlterPartitionReassignmentsResponseData> reassign(
      Exchange exchange, AlterPartitionReassignmentsRequestData request) {
    List<Target> targets =
        request.topics().stream()
            .flatMap(
                topic ->
                    topic.partitions().stream()
                        .map(partition -> new Target(topic.name(), partition)))
            .toList();
    boolean mayResize = request.allowReplicationFactorChange();
    return exchange
        .withWholeView(
            AclRule.Operation.ALTER,
            ClusterView.named(targets.stream().map(Target::topic)),
            view -> FanOut.each(targets, target -> move(exchange, view, target, mayResize)),
            lack -> Collections.nCopies(targets.size(), lack))
        .thenApply(
            refusals -> {
              Map<String, ReassignableTopicResponse> topics = new LinkedHashMap<>();
              for (int index = 0; index < targets.size(); index++) {
                topics
                    .computeIfAbsent(
                        targets.get(index).topic(), new ReassignableTopicResponse()::setName)
                    .partitions()
                    .add(
                        new ReassignablePartitionResponse()
                            .setPartitionIndex(targets.get(index).partition().partitionIndex())
                            .setErrorCode(Codes.of(refusals.get(index)))
                            .setErrorMessage(Codes.message(refusals.get(index))));
              }
              return new AlterPartitionReassignmentsResponseData()
                  .setErrorMessage(null)
                  .setAllowReplicationFactorChange(mayResize)
                  .setResponses(List.copyOf(topics.values()));
            });
  }

  private static CompletableFuture<Refusal> move(
      Exchange exchange, ClusterView view, Target target, boolean mayResize) {
    int index = target.partition().partitionIndex();
    ReassignRequest.Builder move =
        ReassignRequest.newBuilder().setTopic(target.topic()).setPartition(index);
    List<Integer> replicas = target.partition().replicas();
    // Kafka cancels with null, and the node with an empty list.
    if (replicas != null) {
      if (replicas.isEmpty()) {
        return completedFuture(
            Refusals.of(
                ErrorCode.INVALID_REPLICA_ASSIGNMENT, "A partition needs at least one replica."));
      }
      int factor =
          view.partition(target.topic(), index)
              .map(info -> info.getReplicasCount() - info.getRemovingReplicasCount())
              .orElse(replicas.size());
      if (!mayResize && factor != replicas.size()) {
        return completedFuture(
            Refusals.of(
                ErrorCode.INVALID_REPLICATION_FACTOR,
                "The move would change the replication factor from %d to %d, which the request forbids."
                    .formatted(factor, replicas.size())));
      }
      move.addAllReplicas(replicas);
    }
    return exchange.call(AdminOperations.REASSIGN, move.build()).thenApply(Outcome::refusal);
  }

  public static CompletableFuture<ListPartitionReassignmentsResponseData> listReassignments(
      Exchange exchange, ListPartitionReassignmentsRequestData request) {
    boolean all = request.topics() == null;
    Set<Partition> named =
        named(
            request.topics(),
            ListPartitionReassignmentsTopics::name,
            ListPartitionReassignmentsTopics::partitionIndexes);
    return exchange.withWholeView(
        AclRule.Operation.DESCRIBE,
        all ? ClusterView.allTopics() : ClusterView.named(named.stream().map(Partition::topic)),
        view -> completedFuture(moving(view, partition -> all || named.contains(partition))),
        lack ->
            new ListPartitionReassignmentsResponseData()
                .setErrorCode(Codes.of(lack))
                .setErrorMessage(Codes.message(lack)));
  }

  private static ListPartitionReassignmentsResponseData moving(
      ClusterView view, Predicate<Partition> wanted) {
    ListPartitionReassignmentsResponseData answer =
        new ListPartitionReassignmentsResponseData().setErrorMessage(null);
    for (TopicInfo topic : view.topics()) {
      List<OngoingPartitionReassignment> moves =
          topic.getPartitionsList().stream()
              .filter(info -> info.getAddingReplicasCount() + info.getRemovingReplicasCount() > 0)
              .filter(info -> wanted.test(new Partition(topic.getName(), info.getPartition())))
              .map(
                  info ->
                      new OngoingPartitionReassignment()
                          .setPartitionIndex(info.getPartition())
                          .setReplicas(info.getReplicasList())
                          .setAddingReplicas(info.getAddingReplicasList())
                          .setRemovingReplicas(info.getRemovingReplicasList()))
              .toList();
      if (!moves.isEmpty()) {
        answer
            .topics()
            .add(new OngoingTopicReassignment().setName(topic.getName()).setPartitions(moves));
      }
    }
    return answer;
  }

  public static CompletableFuture<DescribeLogDirsResponseData> describeLogDirs(
      Exchange exchange, DescribeLogDirsRequestData request) {
    Set<Partition> named =
        named(request.topics(), DescribableLogDirTopic::topic, DescribableLogDirTopic::partitions);
    Predicate<Partition> wanted = request.topics() == null ? any -> true : named::contains;
    var answer = new DescribeLogDirsResponseData();
    return exchange
        .call(
            AdminOperations.DESCRIBE_REPLICAS,
            DescribeReplicasRequest.newBuilder().setBrokerId(exchange.nodeId()).build())
        .thenApply(
            outcome ->
                outcome.isRefused()
                    ? answer.setErrorCode(Codes.of(outcome.refusal()))
                    : answer.setResults(List.of(directory(outcome.value(), wanted))));
  }

  private static DescribeLogDirsResult directory(
      DescribeReplicasResponse held, Predicate<Partition> wanted) {
    Map<String, DescribeLogDirsTopic> topics = new LinkedHashMap<>();
    for (ReplicaInfo replica : held.getReplicasList()) {
      if (wanted.test(new Partition(replica.getTopic(), replica.getPartition()))) {
        topics
            .computeIfAbsent(replica.getTopic(), new DescribeLogDirsTopic()::setName)
            .partitions()
            .add(
                new DescribeLogDirsPartition()
                    .setPartitionIndex(replica.getPartition())
                    .setPartitionSize(replica.getSizeBytes())
                    .setOffsetLag(
                        Math.max(0, replica.getCommittedEndOffset() - replica.getLogEndOffset())));
      }
    }
    return new DescribeLogDirsResult()
        .setLogDir(Path.of(held.getDirectory()).toAbsolutePath().normalize().toString())
        .setTotalBytes(held.getDiskTotalBytes())
        .setUsableBytes(held.getDiskFreeBytes())
        .setTopics(List.copyOf(topics.values()));
  }
}
