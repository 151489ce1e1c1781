package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.LossRecord;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.ListLossesResponse;
import dev.quorumlog.v1.LossReport;
import dev.quorumlog.v1.LostRange;
import dev.quorumlog.v1.ReadLossesRequest;
import dev.quorumlog.v1.ReadLossesResponse;
import dev.quorumlog.v1.UncleanElection;
import java.util.SortedSet;
import java.util.TreeSet;

/** The loss report: what each unclean election discarded, and the records themselves. */
record LossCalls(
    Services services, Replicas replicas, Calls calls, Router router, HoleCalls holes) {
  private static final int TIMEOUT_MILLIS = 10_000;

  void register(Handlers handlers) {
    handlers
        .on(AdminOperations.LIST_LOSSES, this::listOnceSynced)
        .on(AdminOperations.READ_LOSSES, this::read);
  }

  /** A node that is behind would say that nothing was lost. */
  private void listOnceSynced(ListLossesRequest request, Reply<ListLossesResponse> reply) {
    router.trySyncMetadata(current -> reply.runOrRefuse(() -> list(request, current, reply)));
  }

  private void list(ListLossesRequest request, boolean current, Reply<ListLossesResponse> reply) {
    if (services.metadata().topic(request.getTopic()) == null) {
      throw new RefusedException(TopicAnswers.missing(request.getTopic(), 0, current));
    }
    GroupId group = services.metadata().requireGroup(request.getTopic(), 0, request.getPartition());
    ListLossesResponse.Builder response =
        ListLossesResponse.newBuilder().setPossiblyStale(!current);
    for (LossRecord record : services.metadata().losses(group)) {
      if (!record.getElection().getLossless() || record.getQuarantinesCount() > 0) {
        response.addReports(
            LossReport.newBuilder()
                .setElection(
                    current(record)
                        .setTopic(request.getTopic())
                        .setPartition(request.getPartition()))
                .addAllRanges(
                    LostRanges.of(
                        record.getQuarantinesList(), disk -> services.peers().bootOf(disk) != 0))
                .addAllTornTransactions(LostRanges.torn(record.getQuarantinesList()))
                .setMoreTorn(
                    record.getQuarantinesList().stream().anyMatch(QuarantineRecord::getMoreTorn))
                .addAllRewoundGroups(record.getRewoundGroupsList()));
      }
    }
    holes.addHoles(request, response.build(), reply);
  }

  /** The election, with the brokers that can still tell and those that no longer can. */
  private UncleanElection.Builder current(LossRecord record) {
    SortedSet<Integer> awaited = new TreeSet<>();
    SortedSet<Integer> wiped = new TreeSet<>(record.getElection().getWipedBrokersList());
    for (ReplicaId replica : Names.replicas(record.getAwaitedList())) {
      (services.metadata().isLost(replica) ? wiped : awaited).add(replica.broker());
    }
    return record.getElection().toBuilder()
        .clearAwaitedBrokers()
        .addAllAwaitedBrokers(awaited)
        .clearWipedBrokers()
        .addAllWipedBrokers(wiped);
  }

  private void read(ReadLossesRequest request, Reply<ReadLossesResponse> reply) {
    GroupId group = services.metadata().requireGroup(request.getTopic(), 0, request.getPartition());
    LostRange range = request.getRange();
    if (range.hasBrokerId() && range.getBrokerId() != services.nodeId()) {
      calls.call(range.getBrokerId(), AdminOperations.READ_LOSSES, request, TIMEOUT_MILLIS, reply);
      return;
    }
    QuarantineRecord lot = replicas.quarantines().get(range.getQuarantineId());
    if (!range.hasBrokerId()
        || lot == null
        || !GroupId.of(lot.getGroup()).equals(group)
        || range.getLastOffset() >= lot.getKeptEndOffset()) {
      throw new RefusedException(
          ErrorCode.RESOURCE_NOT_FOUND,
          "Offsets %s-%s are in no quarantine: they were over quarantine.max.bytes, or the disk that held them is gone."
              .formatted(range.getFirstOffset(), range.getLastOffset()));
    }
    new QuarantineRead(services, replicas.repairs(), group, request, reply).start();
  }
}
