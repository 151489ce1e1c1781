package dev.quorumlog.broker.core.node;

import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.SkipDamaged;
import dev.quorumlog.broker.core.replica.Explanations;
import dev.quorumlog.broker.core.replica.Holes;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.AssignedReplica;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.SkippedEntry;
import dev.quorumlog.v1.DamagedRange;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.ListLossesResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SkipDamagedRequest;
import dev.quorumlog.v1.SkipDamagedResponse;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The records that damage has taken: their part of the loss report, and the order to skip them. */
final class HoleCalls {
  private static final int LIST_MILLIS = 3000;
  private static final int SKIP_MILLIS = 35_000;

  private final Services services;
  private final Replicas replicas;
  private final Router router;

  HoleCalls(Services services, Replicas replicas, Router router) {
    this.services = services;
    this.replicas = replicas;
    this.router = router;
  }

  void register(Handlers handlers) {
    handlers
        .on(AdminOperations.SKIP_DAMAGED, this::skip)
        .on(
            PeerOperations.SKIP_DAMAGED_HERE,
            (request, reply) ->
                new SkipDamaged(local(request.getTopic(), request.getPartition()), request, reply)
                    .start())
        .on(PeerOperations.LIST_HOLES, (request, reply) -> reply.done(listHere(request)));
  }

  /** Adds what the leader knows to a report or, if there is none, what any replica does. */
  static void addHoles(
      Services services,
      Calls calls,
      ListLossesRequest request,
      ListLossesResponse report,
      Reply<ListLossesResponse> reply) {
    GroupId group = services.metadata().requireGroup(request.getTopic(), 0, request.getPartition());
    PartitionRecord record = services.metadata().partition(group);
    Map<Integer, ListLossesRequest> requests = new TreeMap<>();
    for (AssignedReplica assigned :
        Iterables.concat(record.getReplicasList(), record.getLeavingList())) {
      requests.put(assigned.getBroker(), request);
    }
    calls.gather(
        requests,
        PeerOperations.LIST_HOLES,
        LIST_MILLIS,
        answers -> {
          ListLossesResponse leaders = answers.get(services.directory().leaderOf(group));
          List<DamagedRange> ranges =
              (leaders == null ? answers.values().stream() : Stream.of(leaders))
                  .flatMap(answer -> answer.getDamagedList().stream())
                  .toList();
          reply.done(
              report.toBuilder()
                  .addAllDamaged(Holes.joined(ranges))
                  .setDamageUnknown(answers.isEmpty())
                  .build());
        });
  }

  private ListLossesResponse listHere(ListLossesRequest request) {
    Replica replica = local(request.getTopic(), request.getPartition());
    ListLossesResponse.Builder response =
        ListLossesResponse.newBuilder()
            .addAllDamaged(Holes.of(services.metadata(), replicas.repairs().open(replica)));
    if (replica.machine() instanceof Partition partition) {
      for (SkippedEntry entry : partition.repairRules().skipped()) {
        response.addDamaged(
            DamagedRange.newBuilder()
                .setTopic(request.getTopic())
                .setPartition(request.getPartition())
                .setFirstOffset(entry.getFirstOffset())
                .setLastOffset(entry.getEndOffset() - 1)
                .setState(DamagedRange.State.SKIPPED)
                .setSkippedAtMs(entry.getTimeMs()));
      }
    }
    return response.build();
  }

  private void skip(SkipDamagedRequest request, Reply<SkipDamagedResponse> reply) {
    GroupId group = services.metadata().requireGroup(request.getTopic(), 0, request.getPartition());
    Refusal none =
        Refusals.of(
            ErrorCode.LEADER_NOT_AVAILABLE, services.metadata().label(group) + " has no leader.");
    router.callLeader(group, PeerOperations.SKIP_DAMAGED_HERE, request, SKIP_MILLIS, none, reply);
  }

  private Replica local(String topic, int partition) {
    GroupId group = services.metadata().requireGroup(topic, 0, partition);
    Replica replica = replicas.get(group);
    if (replica == null) {
      throw new RefusedException(Explanations.notLeader(services, group));
    }
    return replica;
  }
}
