package dev.quorumlog.broker.service.proxy;

import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.Clock;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Supplier;

/**
 * The way to whichever broker serves a partition.
 *
 * @param patienceMillis how long a request waits for a leader
 */
public record Routes(
    Brokers brokers, Clock clock, ScheduledExecutorService workers, long patienceMillis) {

  /** The topic as this node knows it now. The future completes on a worker. */
  CompletableFuture<TopicInfo> topic(String name, boolean create) {
    return topic(MetadataRequest.newBuilder().addTopics(name).setAllowAutoCreate(create));
  }

  /** Asks for the partitions from one to another, since a wide topic is costly to describe. */
  static MetadataRequest.Builder between(int lowest, int highest) {
    int first = Math.max(0, lowest);
    return MetadataRequest.newBuilder()
        .setFirstPartition(first)
        .setMaxPartitions(Math.max(first, highest) - first + 1);
  }

  CompletableFuture<TopicInfo> topic(MetadataRequest.Builder request) {
    return brokers
        .call(LogOperations.METADATA, request.build())
        .thenApplyAsync(response -> accepted(response.getTopics(0)), workers);
  }

  /** Repeats a step that changes nothing, while what refuses it may soon pass. */
  <T> CompletableFuture<T> retrying(Supplier<CompletableFuture<T>> step, long waitMillis) {
    return retrying(step, new Patience(this, waitMillis));
  }

  private static <T> CompletableFuture<T> retrying(
      Supplier<CompletableFuture<T>> step, Patience patience) {
    return step.get()
        .exceptionallyCompose(
            failure -> {
              Refusal refusal = Failures.refusalOf(failure);
              if (!patience.allowsReadAfter(refusal)) {
                throw new RefusedException(refusal.toBuilder().clearMayHaveBeenWritten().build());
              }
              return patience.pause().thenCompose(due -> retrying(step, patience));
            });
  }

  /** This node has found the partition, so a server that denies it has yet to hear of it. */
  static Refusal fromServer(Refusal refusal) {
    return refusal.getCode() == ErrorCode.UNKNOWN_TOPIC_OR_PARTITION
        ? Refusals.of(ErrorCode.LEADER_NOT_AVAILABLE, "The partition is being created or deleted.")
        : refusal;
  }

  public static TopicInfo accepted(TopicInfo topic) {
    if (topic.hasRefusal()) {
      throw new RefusedException(topic.getRefusal());
    }
    return topic;
  }

  public static PartitionInfo partition(TopicInfo topic, int partition) {
    int first = topic.getPartitionsCount() == 0 ? 0 : topic.getPartitions(0).getPartition();
    if (partition < first || partition - first >= topic.getPartitionsCount()) {
      throw new RefusedException(
          ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
          "Topic %s has no partition %d: its partitions are 0 to %d."
              .formatted(
                  Refusals.quote(topic.getName()), partition, topic.getTotalPartitions() - 1));
    }
    return topic.getPartitions(partition - first);
  }

  /** The broker to ask; throws {@link RefusedException} if there is none. */
  static int serverOf(TopicInfo topic, int partition) {
    PartitionInfo info = partition(topic, partition);
    if (!info.hasServedBy()) {
      throw new RefusedException(
          ErrorCode.LEADER_NOT_AVAILABLE,
          "Partition %d of %s has no leader among brokers %s. `quorumlog cluster doctor` says why."
              .formatted(partition, Refusals.quote(topic.getName()), info.getReplicasList()));
    }
    return info.getServedBy();
  }
}
