package dev.quorumlog.broker.core.node;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.CopyOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Permit;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.partition.Partitions;
import dev.quorumlog.broker.core.replica.Explanations;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.AppendCopiesRequest;
import dev.quorumlog.v1.AppendCopiesResponse;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DeleteRecordsResponse;
import dev.quorumlog.v1.ElectPreferredRequest;
import dev.quorumlog.v1.ElectPreferredResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.RestoreBatchesResponse;
import java.util.function.Consumer;
import java.util.function.Function;

/** An operator's calls on one partition, which go to its leader. */
record PartitionCalls(Services services, Replicas replicas, Partitions partitions, Router router) {
  private static final int TIMEOUT_MILLIS = 35_000;
  private static final int READ_BYTES = 4 << 20;
  private static final int MAX_PIECES = 2000;

  void register(Handlers handlers) {
    handlers
        .on(
            AdminOperations.DELETE_RECORDS,
            toLeader(
                PeerOperations.DELETE_RECORDS_HERE,
                request -> groupOf(request.getTopic(), request.getPartition())))
        .on(
            AdminOperations.RESTORE_BATCHES,
            toLeader(
                PeerOperations.RESTORE_BATCHES_HERE,
                request -> groupOf(request.getTopic(), request.getPartition())))
        .on(
            AdminOperations.SKIP_DAMAGED,
            toLeader(
                PeerOperations.SKIP_DAMAGED_HERE,
                request -> groupOf(request.getTopic(), request.getPartition())))
        .on(CopyOperations.APPEND_COPIES, this::appendCopies)
        .on(PeerOperations.DELETE_RECORDS_HERE, this::deleteRecordsHere)
        .on(AdminOperations.READ_BATCHES, this::readBatches)
        .on(AdminOperations.ELECT_PREFERRED, this::electPreferred)
        .on(PeerOperations.HAND_TO_PREFERRED, this::handToPreferred);
  }

  private void appendCopies(AppendCopiesRequest request, Reply<AppendCopiesResponse> reply) {
    if (request.getPiecesCount() > MAX_PIECES) {
      throw new RefusedException(
          ErrorCode.INVALID_REQUEST, "One call may carry " + MAX_PIECES + " pieces.");
    }
    Countdown.gather(
        request.getPiecesList(),
        this::appendCopy,
        results -> reply.done(AppendCopiesResponse.newBuilder().addAllResults(results).build()));
  }

  private void appendCopy(RestoreBatchesRequest piece, Consumer<AppendCopiesResponse.Result> then) {
    var result = AppendCopiesResponse.Result.newBuilder();
    Reply<RestoreBatchesResponse> reply =
        Reply.of(
            appended -> then.accept(result.setAppended(appended).build()),
            refusal -> then.accept(result.setRefusal(refusal).build()));
    reply.runOrRefuse(
        () ->
            callLeader(
                groupOf(piece.getTopic(), piece.getPartition()),
                PeerOperations.RESTORE_BATCHES_HERE,
                piece,
                reply));
  }

  private void deleteRecordsHere(DeleteRecordsRequest request, Reply<DeleteRecordsResponse> reply) {
    Permit.throwIfAny(services.metadata().requireTopic(request.getTopic(), 0).refusalOfWriters());
    partitions.deleteRecords(
        request.getTopic(),
        request.getPartition(),
        request.getBeforeOffset(),
        reply.from(start -> DeleteRecordsResponse.newBuilder().setStartOffset(start).build()));
  }

  private GroupId groupOf(String topic, int partition) {
    return services.metadata().requireGroup(topic, 0, partition);
  }

  private <Q extends Message, R extends Message> Handlers.Handler<Q, R> toLeader(
      Operation<Q, R> operation, Function<Q, GroupId> group) {
    return (request, reply) -> callLeader(group.apply(request), operation, request, reply);
  }

  private <Q extends Message, R extends Message> void callLeader(
      GroupId group, Operation<Q, R> operation, Q request, Reply<R> reply) {
    Refusal none =
        Refusals.of(
            ErrorCode.LEADER_NOT_AVAILABLE, services.metadata().label(group) + " has no leader.");
    router.callLeader(group, operation, request, TIMEOUT_MILLIS, none, reply);
  }

  private void readBatches(PartitionRead read, Reply<ReadResult> reply) {
    int bytes = read.getMaxBytes() > 0 ? Math.min(read.getMaxBytes(), READ_BYTES) : READ_BYTES;
    ReadRequest request =
        ReadRequest.newBuilder()
            .addReads(read.toBuilder().setMaxBytes(bytes).setAsStored(true))
            .build();
    callLeader(
        groupOf(read.getTopic(), read.getPartition()),
        LogOperations.FETCH_BATCHES,
        request,
        reply.after(
            response -> {
              ReadResult result = response.getResults(0);
              if (result.hasRefusal()) {
                reply.refuse(result.getRefusal());
              } else {
                reply.done(result);
              }
            }));
  }

  private void electPreferred(ElectPreferredRequest request, Reply<ElectPreferredResponse> reply) {
    GroupId group = groupOf(request.getTopic(), request.getPartition());
    Reply<ElectPreferredResponse> once =
        reply.after(
            response ->
                router.await(
                    () -> services.directory().leaderOf(group) == response.getLeader(),
                    Router.ELECTION_WAIT_MILLIS,
                    moved -> {
                      if (moved) {
                        reply.done(response);
                      } else {
                        reply.refuse(
                            unavailable(group, response.getLeader(), "did not take over in time"));
                      }
                    }));
    callLeader(group, PeerOperations.HAND_TO_PREFERRED, request, once);
  }

  private void handToPreferred(ElectPreferredRequest request, Reply<ElectPreferredResponse> reply) {
    GroupId group = groupOf(request.getTopic(), request.getPartition());
    Replica replica = replicas.get(group);
    Leadership leadership = replica == null ? null : replica.leadership();
    if (replica == null || leadership == null) {
      throw new RefusedException(Explanations.notLeader(services, group));
    }
    ReplicaId preferred = replica.target().voters().get(0);
    if (preferred.broker() == services.nodeId()) {
      throw new RefusedException(
          ErrorCode.ELECTION_NOT_NEEDED,
          replica + " is already led by its preferred replica, broker " + preferred.broker() + ".");
    }
    if (!replica.canElectSuccessor()) {
      throw new RefusedException(
          unavailable(
              group, preferred.broker(), "cannot take over while the controller has no majority"));
    }
    if (!leadership.leader().handOverTo(preferred)) {
      throw new RefusedException(unavailable(group, preferred.broker(), "is down or not in sync"));
    }
    reply.done(ElectPreferredResponse.newBuilder().setLeader(preferred.broker()).build());
  }

  private Refusal unavailable(GroupId group, int broker, String why) {
    return Refusals.of(
        ErrorCode.PREFERRED_LEADER_NOT_AVAILABLE,
        "Broker %s, the preferred leader of %s, %s."
            .formatted(broker, services.metadata().label(group), why));
  }
}
