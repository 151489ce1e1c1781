package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.SkipDamaged;
import dev.quorumlog.broker.core.replica.Explanations;
import dev.quorumlog.broker.core.replica.Holes;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.SkippedEntry;
import dev.quorumlog.v1.DamagedRange;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.ListLossesResponse;
import java.util.List;
import java.util.stream.Stream;

/** The records that damage has taken: their part of the loss report, and the order to skip them. */
record HoleCalls(Services services, Replicas replicas, Calls calls) {
  private static final int LIST_MILLIS = 3000;

  void register(Handlers handlers) {
    handlers
        .on(
            PeerOperations.SKIP_DAMAGED_HERE,
            (request, reply) ->
                new SkipDamaged(local(request.getTopic(), request.getPartition()), request, reply)
                    .start())
        .on(PeerOperations.LIST_HOLES, (request, reply) -> reply.done(listHere(request)));
  }

  /** Adds what the leader knows to a report or, if there is none, what any replica does. */
  void addHoles(
      ListLossesRequest request, ListLossesResponse report, Reply<ListLossesResponse> reply) {
    GroupId group = services.metadata().requireGroup(request.getTopic(), 0, request.getPartition());
    calls.gather(
        Names.holders(services.metadata().partition(group)),
        PeerOperations.LIST_HOLES,
        request,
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

  private Replica local(String topic, int partition) {
    GroupId group = services.metadata().requireGroup(topic, 0, partition);
    Replica replica = replicas.get(group);
    if (replica == null) {
      throw new RefusedException(Explanations.notLeader(services, group));
    }
    return replica;
  }
}
