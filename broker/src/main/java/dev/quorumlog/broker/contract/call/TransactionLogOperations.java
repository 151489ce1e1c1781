package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALTER;
import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;

import dev.quorumlog.broker.contract.call.Operation.Next;
import dev.quorumlog.v1.AbortInPartitionRequest;
import dev.quorumlog.v1.AbortInPartitionResponse;
import dev.quorumlog.v1.DescribeProducersRequest;
import dev.quorumlog.v1.DescribeProducersResponse;
import dev.quorumlog.v1.PartitionProducers;
import dev.quorumlog.v1.TopicPartition;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The calls of {@code producers.proto}. Each is about partitions that the asked node leads. */
public final class TransactionLogOperations {
  static final Subject ALL = new Subject();

  public static final Operation<DescribeProducersRequest, DescribeProducersResponse>
      DESCRIBE_PRODUCERS =
          ALL.define(
                  "DescribeProducers",
                  DescribeProducersRequest.getDefaultInstance(),
                  DescribeProducersResponse.getDefaultInstance())
              .here()
              .filteredBy(TransactionLogOperations::readable)
              .onlyReads();

  public static final Operation<AbortInPartitionRequest, AbortInPartitionResponse>
      ABORT_IN_PARTITION =
          ALL.define(
                  "AbortInPartition",
                  AbortInPartitionRequest.getDefaultInstance(),
                  AbortInPartitionResponse.getDefaultInstance())
              .here()
              .needsOnCluster(ALTER)
              .audited()
              .harmlessIfLate();

  private TransactionLogOperations() {}

  private static CompletableFuture<DescribeProducersResponse> readable(
      Permit permit,
      DescribeProducersRequest request,
      Next<DescribeProducersRequest, DescribeProducersResponse> next) {
    Next<List<TopicPartition>, List<PartitionProducers>> describe =
        asked ->
            next.apply(request.toBuilder().clearPartitions().addAllPartitions(asked).build())
                .thenApply(DescribeProducersResponse::getPartitionsList);
    CompletableFuture<List<PartitionProducers>> results;
    if (request.getPartitionsCount() == 0) {
      results =
          describe
              .apply(List.of())
              .thenApply(
                  all ->
                      all.stream()
                          .filter(one -> permit.check(READ, TOPIC, one.getTopic()) == null)
                          .toList());
    } else {
      results =
          new ItemFilter<>(
                  request.getPartitionsList(), one -> permit.check(READ, TOPIC, one.getTopic()))
              .pass(
                  describe,
                  (one, why) ->
                      PartitionProducers.newBuilder()
                          .setTopic(one.getTopic())
                          .setPartition(one.getPartition())
                          .setRefusal(why)
                          .build());
    }
    return results.thenApply(
        all -> DescribeProducersResponse.newBuilder().addAllPartitions(all).build());
  }
}
