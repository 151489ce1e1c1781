package dev.quorumlog.broker.core.partition;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.TransactionLogOperations;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.partition.transaction.Transactions;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.OpenTransactionRecord;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.AbortInPartitionRequest;
import dev.quorumlog.v1.AbortInPartitionResponse;
import dev.quorumlog.v1.DescribeProducersRequest;
import dev.quorumlog.v1.DescribeProducersResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OpenTransaction;
import dev.quorumlog.v1.PartitionProducers;
import dev.quorumlog.v1.ProducerState;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** An operator's calls about the producers and open transactions of the partitions led here. */
public record ProducerCalls(Replicas replicas, Partitions partitions) {
  /** In one answer. */
  private static final int MAX_PRODUCERS = 100_000;

  public void register(Handlers handlers) {
    handlers
        .on(TransactionLogOperations.DESCRIBE_PRODUCERS, this::describe)
        .on(TransactionLogOperations.ABORT_IN_PARTITION, this::abort);
  }

  private void describe(DescribeProducersRequest request, Reply<DescribeProducersResponse> reply) {
    var response = DescribeProducersResponse.newBuilder();
    int room = MAX_PRODUCERS;
    for (TopicPartition asked :
        request.getPartitionsCount() > 0 ? request.getPartitionsList() : withOpenTransactions()) {
      PartitionProducers.Builder result =
          response
              .addPartitionsBuilder()
              .setTopic(asked.getTopic())
              .setPartition(asked.getPartition());
      try {
        if (room <= 0) {
          throw RefusedException.invalid(
              "An answer lists %s producers. Ask about fewer partitions.".formatted(MAX_PRODUCERS));
        }
        describe(partitions.local(asked.getTopic(), 0, asked.getPartition()), request, result);
        room -= result.getProducersCount();
      } catch (RefusedException e) {
        result.setRefusal(e.refusal());
      }
    }
    reply.done(response.build());
  }

  private List<TopicPartition> withOpenTransactions() {
    List<TopicPartition> found = new ArrayList<>();
    for (Replica replica : replicas.all()) {
      if (replica.machine() instanceof Partition partition
          && !partition.transactions().open().isEmpty()
          && replica.leadership() != null) {
        Topic topic = replica.services().metadata().topic(replica.group().topic());
        if (topic != null) {
          found.add(
              TopicPartition.newBuilder()
                  .setTopic(topic.name())
                  .setPartition(replica.group().partition())
                  .build());
        }
      }
    }
    return found;
  }

  private static void describe(
      Partition partition, DescribeProducersRequest request, PartitionProducers.Builder result) {
    Replica replica = partition.replica();
    if (replica.leadership() == null) {
      throw new RefusedException(replica.explain().notLeader());
    }
    Map<Long, ProducerState.Builder> states = new LinkedHashMap<>();
    for (OpenTransactionRecord record : partition.transactions().open()) {
      OpenTransaction open = Transactions.describe(record, replica.clock().nowMillis());
      states.put(
          record.getProducerId(),
          ProducerState.newBuilder()
              .setProducerEpoch(record.getProducerEpoch())
              .setLastSequence(BatchHeader.NO_PRODUCER)
              .setLastTimestamp(replica.services().peers().lateTimeMillis() - open.getAgeMs())
              .setTransaction(open));
    }
    partition
        .producers()
        .applied()
        .forEach(
            (id, producer) -> {
              if (!request.getOnlyOpen() || states.containsKey(id)) {
                ProducerState.Builder state =
                    states.computeIfAbsent(id, absent -> ProducerState.newBuilder());
                state
                    .setProducerEpoch(Math.max(state.getProducerEpoch(), producer.epoch()))
                    .setLastSequence(producer.last().lastSequence())
                    .setLastTimestamp(producer.last().timestamp());
              }
            });
    states.forEach((id, state) -> result.addProducers(state.setProducerId(id)));
    result.setStableOffset(partition.stableOffset()).setEndOffset(partition.endOffset());
  }

  private void abort(AbortInPartitionRequest request, Reply<AbortInPartitionResponse> reply) {
    Partition partition = partitions.local(request.getTopic(), 0, request.getPartition());
    Refusal closed =
        partition
            .replica()
            .services()
            .metadata()
            .requireTopic(request.getTopic(), 0)
            .refusalOfWriters();
    if (closed != null) {
      throw new RefusedException(closed);
    }
    long deadline = partition.proposals().deadline();
    partition
        .replica()
        .whenWritable(
            deadline,
            reply.after(
                leadership ->
                    abort(
                        partition.proposals().transactions(leadership), request, deadline, reply)));
  }

  /** The coordinator decides, since a marker in one partition alone would tear the transaction. */
  private static void abort(
      TransactionLeader leader,
      AbortInPartitionRequest request,
      long deadline,
      Reply<AbortInPartitionResponse> reply) {
    Reply<Long> held = reply.from(index -> AbortInPartitionResponse.getDefaultInstance());
    OpenTransactionRecord open = leader.open(request.getProducerId());
    if (open == null) {
      leader.awaitMarkers(deadline, held);
    } else if (open.getProducerEpoch() != request.getProducerEpoch()) {
      reply.refuse(
          Refusals.of(
              ErrorCode.INVALID_PRODUCER_EPOCH,
              "The open transaction has producer epoch %s, not %s."
                  .formatted(open.getProducerEpoch(), request.getProducerEpoch())));
    } else if (Transactions.isUncoordinated(open)) {
      leader.abort(open);
      leader.awaitMarkers(deadline, held);
    } else {
      leader.resolve(
          open,
          true,
          reply.after(
              marker -> {
                if (marker.getNumber() == 0 || marker.getCommit()) {
                  reply.refuse(
                      Refusals.of(
                          ErrorCode.INVALID_TXN_STATE,
                          "The transaction has been committed, so it cannot be aborted."));
                } else {
                  leader.awaitMarkers(deadline, held);
                }
              }));
    }
  }
}
