package dev.quorumlog.broker.core.partition;

import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.replica.Explanations;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.broker.core.replica.Services;
import dev.quorumlog.broker.core.replica.StateMachine;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.RestoreBatchesResponse;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;
import dev.quorumlog.v1.WriteResult;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** The way in to this node's partitions. */
public final class Partitions {
  private static final int DEFAULT_TIMEOUT_MILLIS = 30_000;
  private static final int MAX_TIMEOUT_MILLIS = 120_000;

  private final Services services;
  private final Replicas replicas;
  private final Router router;
  private final Compactions compactions;
  private final OriginalSearches searches = new OriginalSearches();
  private final UnknownProducers unknownProducers = new UnknownProducers();
  private final Intake intake;
  private long cleanedAt;
  private boolean cleaning;

  public Partitions(Services services, Replicas replicas, Router router) {
    this.services = services;
    this.replicas = replicas;
    this.router = router;
    intake = new Intake(services);
    compactions = new Compactions(services);
    cleanedAt = services.nowMillis();
    services.timers().every(() -> Math.min(1000, checkMillis()), this::cleanIfDue);
  }

  Router router() {
    return router;
  }

  public StateMachine create(Replica replica, StateMachine.Saved saved) {
    return new Partition(replica, saved, compactions);
  }

  public void register(Handlers handlers) {
    handlers
        .on(Operations.WRITE, this::write)
        .on(Operations.FETCH_BATCHES, this::fetch)
        .on(PeerOperations.RESTORE_BATCHES_HERE, this::restore)
        .on(
            Operations.LIST_OFFSETS,
            (request, reply) -> OffsetLookup.answerAll(this, request, reply));
  }

  /** Appends batches to partitions that this node leads, and gives a result for each. */
  public void append(
      List<BatchWrite> writes, Acks acks, int timeoutMillis, Consumer<List<WriteResult>> then) {
    WriteResult[] results = new WriteResult[writes.size()];
    Countdown left = new Countdown(results.length, () -> then.accept(Arrays.asList(results)));
    for (int i = 0; i < results.length; i++) {
      append(writes.get(i), acks, deadline(timeoutMillis), resultAt(results, i, left));
    }
  }

  /** Deletes the records below an offset, on the leader, and replies with the new start. */
  public void deleteRecords(String topic, int partition, long beforeOffset, Reply<Long> reply) {
    local(topic, 0, partition).cleaner().deleteBefore(beforeOffset, deadline(0), reply);
  }

  Services services() {
    return services;
  }

  /** This node's replica of a partition; refuses if it has none. */
  Partition local(String topic, long topicId, int partition) {
    Refusal unaware = services.health().withoutMetadata();
    if (unaware != null) {
      throw new RefusedException(unaware);
    }
    GroupId group = services.metadata().requireGroup(topic, topicId, partition);
    if (!group.holdsRecords()) {
      throw new RefusedException(
          ErrorCode.INVALID_TOPIC_EXCEPTION,
          Topic.OFFSETS + " holds no records. `quorumlog group describe` shows committed offsets.");
    }
    Replica replica = replicas.get(group);
    if (replica == null) {
      throw new RefusedException(Explanations.notLeader(services, group));
    }
    return (Partition) replica.machine();
  }

  private void append(BatchWrite write, Acks acks, long deadline, Reply<WriteResult> reply) {
    Partition partition;
    try {
      partition = local(write.topic(), write.topicId(), write.partition());
    } catch (RefusedException e) {
      reply.refuse(e.refusal());
      return;
    }
    Topic topic = services.metadata().requireTopic("", partition.replica().group().topic());
    UnknownProducers resuming = write.mayResume() ? unknownProducers : null;
    intake.submit(
        partition.replica(),
        new Intake.Arrival(
            write.batch(),
            new BatchRules(topic, services.peers().lateTimeMillis()),
            deadline,
            verdict -> new Append(partition, searches, resuming, verdict, acks, deadline, reply)));
  }

  private void fetch(ReadRequest request, Reply<ReadResponse> reply) {
    Reply<ReadResponse> counted =
        reply.after(
            response -> {
              services.counters().fetched(response);
              addAges(request, response, reply);
            });
    new Fetch(this, request, counted).start();
  }

  private void addAges(ReadRequest request, ReadResponse response, Reply<ReadResponse> reply) {
    if (request.getReadsList().stream().noneMatch(PartitionRead::getWithAges)) {
      reply.done(response);
      return;
    }
    ReadResponse.Builder aged = response.toBuilder();
    Countdown left = new Countdown(request.getReadsCount(), () -> reply.done(aged.build()));
    for (int i = 0; i < request.getReadsCount(); i++) {
      int index = i;
      PartitionRead read = request.getReads(index);
      Consumer<ReadResult> store =
          result -> {
            aged.setResults(index, result);
            left.arrive();
          };
      if (!read.getWithAges() || response.getResults(index).getBatchesCount() == 0) {
        left.arrive();
        continue;
      }
      try {
        BatchAges.addTo(
            response.getResults(index),
            local(read.getTopic(), read.getTopicId(), read.getPartition()),
            store);
      } catch (RefusedException e) {
        store.accept(ReadResult.newBuilder().setRefusal(e.refusal()).build());
      }
    }
  }

  private void restore(RestoreBatchesRequest request, Reply<RestoreBatchesResponse> reply) {
    Partition partition = local(request.getTopic(), 0, request.getPartition());
    long deadline = deadline(0);
    partition.replica().whenWritable(deadline, new Restore(partition, request, deadline, reply));
  }

  private void write(WriteRequest request, Reply<WriteResponse> reply) {
    WriteResult[] results = new WriteResult[request.getWritesCount()];
    WriteResponse.Builder response =
        WriteResponse.newBuilder().setRequestId(request.getRequestId());
    Countdown left =
        new Countdown(
            results.length,
            () -> reply.done(response.addAllResults(Arrays.asList(results)).build()));
    for (int i = 0; i < results.length; i++) {
      PartitionWrite write = request.getWrites(i);
      Reply<WriteResult> result = resultAt(results, i, left);
      try {
        CheckedBatch batch = CheckedBatch.check(write.getBatch().toByteArray());
        append(
            new BatchWrite(write.getTopic(), 0, write.getPartition(), batch),
            request.getAcks(),
            deadline(request.getTimeoutMs()),
            result);
      } catch (InvalidBatchException e) {
        result.refuse(Refusals.invalidBatch(e));
      }
    }
  }

  private Reply<WriteResult> resultAt(WriteResult[] results, int index, Countdown left) {
    Consumer<WriteResult> store =
        result -> {
          if (result.hasRefusal()) {
            services.counters().refused(result.getRefusal().getCode());
          }
          results[index] = result;
          left.arrive();
        };
    return Reply.of(store, refusal -> store.accept(Append.refused(refusal).build()));
  }

  private long deadline(int timeoutMillis) {
    return services.nowMillis()
        + (timeoutMillis <= 0
            ? DEFAULT_TIMEOUT_MILLIS
            : Math.min(timeoutMillis, MAX_TIMEOUT_MILLIS));
  }

  private long checkMillis() {
    return services.metadata().settings().retentionCheckMillis();
  }

  private void cleanIfDue() {
    if (cleaning || services.nowMillis() - cleanedAt < checkMillis()) {
      return;
    }
    cleanedAt = services.nowMillis();
    cleaning = true;
    services
        .slicer()
        .forEach(
            List.copyOf(replicas.all()),
            replica -> {
              if (replica.machine() instanceof Partition partition) {
                partition.cleaner().check();
              }
            },
            () -> cleaning = false);
  }
}
