package dev.quorumlog.broker.core.partition.write;

import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.Partitions;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.RestoreBatchesResponse;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;
import dev.quorumlog.v1.WriteResult;
import java.util.List;
import java.util.function.Consumer;

/** The calls that write to this node's partitions. */
public final class Writes {
  private static final int DEFAULT_TIMEOUT_MILLIS = 30_000;
  private static final int MAX_TIMEOUT_MILLIS = 120_000;

  /** What the batches of all partitions draw on. */
  record Shared(
      OriginalSearches searches, UnknownProducers unknownProducers, Admissions admissions) {}

  private final Services services;
  private final Partitions partitions;
  private final Shared shared;
  private final Intake intake;

  public Writes(Services services, Partitions partitions) {
    this.services = services;
    this.partitions = partitions;
    intake = new Intake(services);
    shared =
        new Shared(
            new OriginalSearches(),
            new UnknownProducers(),
            new Admissions(services, partitions.coordinators()));
  }

  public void register(Handlers handlers) {
    new MarkerCalls(services, partitions, shared.admissions()).register(handlers);
    handlers
        .on(LogOperations.WRITE, this::write)
        .on(PeerOperations.RESTORE_BATCHES_HERE, this::restore);
  }

  /** Appends batches to partitions that this node leads, and gives a result for each. */
  public void append(
      List<BatchWrite> writes, Acks acks, int timeoutMillis, Consumer<List<WriteResult>> then) {
    long deadline = deadline(timeoutMillis);
    Countdown.gather(
        writes, (write, result) -> append(write, acks, deadline, counted(result)), then);
  }

  private void append(BatchWrite write, Acks acks, long deadline, Reply<WriteResult> reply) {
    Partition partition;
    try {
      partition = partitions.local(write.topic(), write.topicId(), write.partition());
      checkTransaction(write);
    } catch (RefusedException e) {
      reply.refuse(e.refusal());
      return;
    }
    Topic topic = services.metadata().requireTopic("", partition.replica().group().topic());
    Refusal closed = topic.refusalOfWriters();
    if (closed != null) {
      reply.refuse(closed);
      return;
    }
    intake.submit(
        partition.replica(),
        new Intake.Arrival(
            write.batch(),
            new BatchRules(topic, services.peers().lateTimeMillis()),
            deadline,
            reply,
            verdict ->
                new Append(partition, shared, write, verdict, acks, deadline, reply)::start));
  }

  private void checkTransaction(BatchWrite write) {
    if (!write.batch().header().isTransactional()) {
      return;
    }
    if (write.transaction() == null) {
      throw new RefusedException(
          ErrorCode.INVALID_RECORD,
          "The batch is transactional, but its request has no transactional id.");
    }
    if (!services.metadata().hasFormat(2)) {
      throw new RefusedException(Refusals.untilUpgraded("Transactions"));
    }
  }

  /** A mirror sends megabytes at a time, and the loop must not inflate them. */
  private void restore(RestoreBatchesRequest request, Reply<RestoreBatchesResponse> reply) {
    services
        .env()
        .disk()
        .<Runnable>compute(
            () -> {
              try {
                List<CheckedBatch> batches = Restore.check(request);
                return () -> restore(request, batches, reply);
              } catch (RefusedException e) {
                return () -> reply.refuse(e.refusal());
              } catch (RuntimeException | LinkageError e) {
                // A codec that fails costs one piece.
                String why = "The batches could not be checked: " + e;
                return () -> reply.refuse(Refusals.of(ErrorCode.UNKNOWN_SERVER_ERROR, why));
              }
            },
            reply::runOrRefuse);
  }

  private void restore(
      RestoreBatchesRequest request,
      List<CheckedBatch> batches,
      Reply<RestoreBatchesResponse> reply) {
    Partition partition = partitions.local(request.getTopic(), 0, request.getPartition());
    long deadline = deadline(0);
    Restore restore = new Restore(partition, request, batches, deadline, reply);
    partition
        .replica()
        .whenWritable(
            deadline,
            reply.after(
                leadership -> {
                  Topic topic =
                      services.metadata().requireTopic("", partition.replica().group().topic());
                  Refusal closed = ClosedTopics.objection(topic, request);
                  if (closed == null) {
                    restore.start(leadership);
                  } else {
                    reply.refuse(closed);
                  }
                }));
  }

  private void write(WriteRequest request, Reply<WriteResponse> reply) {
    var response = WriteResponse.newBuilder().setRequestId(request.getRequestId());
    Acks acks = request.getAcks();
    long deadline = deadline(request.getTimeoutMs());
    Countdown.<PartitionWrite, WriteResult>gather(
        request.getWritesList(),
        (write, result) ->
            write(write, request.getTransactionalId(), acks, deadline, counted(result)),
        results -> reply.done(response.addAllResults(results).build()));
  }

  private void write(
      PartitionWrite write,
      String transactionalId,
      Acks acks,
      long deadline,
      Reply<WriteResult> reply) {
    try {
      CheckedBatch batch = CheckedBatch.check(write.getBatch().toByteArray());
      append(
          new BatchWrite(write.getTopic(), 0, write.getPartition(), batch)
              .in(BatchWrite.Transaction.named(transactionalId)),
          acks,
          deadline,
          reply);
    } catch (InvalidBatchException e) {
      reply.refuse(Refusals.invalidBatch(e));
    }
  }

  private Reply<WriteResult> counted(Consumer<WriteResult> then) {
    Consumer<WriteResult> store =
        result -> {
          if (result.hasRefusal()) {
            services.counters().refused(result.getRefusal().getCode());
          }
          then.accept(result);
        };
    return Reply.of(store, refusal -> store.accept(Append.refused(refusal).build()));
  }

  private long deadline(int timeoutMillis) {
    return services.nowMillis()
        + (timeoutMillis <= 0
            ? DEFAULT_TIMEOUT_MILLIS
            : Math.min(timeoutMillis, MAX_TIMEOUT_MILLIS));
  }
}
