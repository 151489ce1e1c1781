package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.controller.Survey;
import dev.quorumlog.broker.core.controller.Surveyor;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.metadata.RecoveryEpochs;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.InspectRequest;
import dev.quorumlog.internal.InspectResponse;
import dev.quorumlog.internal.Inspection;
import dev.quorumlog.internal.RecoverGroupsRequest;
import dev.quorumlog.internal.SeizeControllerRequest;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.RecoverClusterRequest;
import dev.quorumlog.v1.RecoverClusterResponse;
import dev.quorumlog.v1.UncleanElection;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** {@code cluster recover}, and a node's part in any override: showing and fencing its replicas. */
record RecoverCalls(Services services, Replicas replicas, Calls calls, Router router) {
  private static final Logger LOG = LoggerFactory.getLogger(RecoverCalls.class);
  private static final int TIMEOUT_MILLIS = 10_000;

  void register(Handlers handlers) {
    handlers
        .on(PeerOperations.INSPECT, this::inspect)
        .on(PeerOperations.SEIZE_CONTROLLER, this::seize)
        .on(AdminOperations.RECOVER_CLUSTER, this::recover);
  }

  private void inspect(InspectRequest request, Reply<InspectResponse> reply) {
    InspectResponse.Builder response = InspectResponse.newBuilder();
    for (InspectRequest.Target target : request.getTargetsList()) {
      Replica replica = replicas.get(GroupId.of(target.getGroup()));
      if (replica != null && !replicas.assignments().isRetiring(replica.group())) {
        Raft raft = replica.raft();
        raft.fence(target.getFenceGeneration());
        response.addInspections(
            Inspection.newBuilder()
                .setGroup(target.getGroup())
                .setReplica(Names.name(raft.self()))
                .setTerm(raft.term())
                .setLastIndex(raft.log().lastIndex())
                .setLastTerm(raft.log().lastTerm())
                .setEndOffset(raft.log().lastPosition().endOffset())
                .setCommittedEndOffset(replica.machine().endOffset())
                .setMembership(raft.membership().encode())
                .setHasLeader(raft.leader() != null)
                .setDamagedEntries(replicas.repairs().open(replica).size())
                .setFenced(raft.isFenced())
                .setGeneration(raft.generation())
                .setStartOffset(
                    replica.machine() instanceof Partition partition ? partition.startOffset() : 0)
                .setTerms(raft.log().terms().encode()));
      }
    }
    services.disk().afterSync(() -> reply.done(response.build()));
  }

  private void seize(SeizeControllerRequest request, Reply<Done> reply) {
    Replica replica = replicas.get(GroupId.CONTROLLER);
    if (replica == null) {
      throw new RefusedException(
          ErrorCode.NOT_CONTROLLER, "This node has no copy of the metadata.");
    }
    LOG.warn("`cluster recover`: this node's copy of the metadata now overrides all others");
    replica.raft().override(request.getGeneration());
    services.disk().afterSync(() -> reply.done(Done.getDefaultInstance()));
  }

  private void recover(RecoverClusterRequest request, Reply<RecoverClusterResponse> reply) {
    router.await(
        router::hasController,
        Router.ELECTION_WAIT_MILLIS,
        hasController -> {
          if (hasController) {
            recoverGroups(request.getDryRun(), RecoverClusterResponse.getDefaultInstance(), reply);
            return;
          }
          Consumer<Survey> override =
              survey -> reply.runOrRefuse(() -> override(request, survey, reply));
          new Surveyor(services, calls)
              .look(List.of(GroupId.CONTROLLER), surveys -> surveys.values().forEach(override));
        });
  }

  private void override(
      RecoverClusterRequest request, Survey survey, Reply<RecoverClusterResponse> reply) {
    if (survey.replicas().isEmpty() || survey.best().getLastIndex() == 0) {
      throw new RefusedException(
          ErrorCode.ELIGIBLE_LEADERS_NOT_AVAILABLE,
          "This node has no copy of the metadata. Run the command against a broker that kept its disk.");
    }
    if (survey.hasLeader() || survey.canElect()) {
      throw new RefusedException(
          ErrorCode.ELECTION_NOT_NEEDED,
          "The controller's majority is up and is electing a leader.");
    }
    int chosen = survey.best().getReplica().getBroker();
    RecoverClusterResponse.Builder plan = RecoverClusterResponse.newBuilder().setController(chosen);
    for (ReplicaId voter : survey.quorum().voters()) {
      if (services.peers().bootOf(voter) == 0) {
        plan.addLostControllers(voter.broker());
      }
    }

    List<Integer> nodes = services.metadata().nodeIds();
    nodes.stream()
        .filter(
            id ->
                survey.replicas().stream().noneMatch(heard -> heard.getReplica().getBroker() == id))
        .forEach(plan::addUnheardNodes);
    if (request.getDryRun()) {
      new Surveyor(services, calls).preview(groups -> reply.done(complete(plan.build(), groups)));
      return;
    }
    int generation = RecoveryEpochs.firstOfNext(survey.highestGeneration(), chosen, nodes);
    calls.call(
        chosen,
        PeerOperations.SEIZE_CONTROLLER,
        SeizeControllerRequest.newBuilder().setGeneration(generation).build(),
        TIMEOUT_MILLIS,
        reply.after(done -> recoverGroups(false, plan.build(), reply)));
  }

  private void recoverGroups(
      boolean dryRun, RecoverClusterResponse plan, Reply<RecoverClusterResponse> reply) {
    router.callController(
        PeerOperations.RECOVER_GROUPS,
        RecoverGroupsRequest.newBuilder().setDryRun(dryRun).build(),
        reply.after(
            groups -> {
              List<GroupId> overridden = new ArrayList<>();
              for (UncleanElection election :
                  dryRun ? List.<UncleanElection>of() : groups.getElectionsList()) {
                Topic topic = services.metadata().topic(election.getTopic());
                if (topic != null) {
                  overridden.add(new GroupId(topic.id(), election.getPartition()));
                }
              }
              Dispatcher.awaitLeaders(
                  services, router, overridden, () -> reply.done(complete(plan, groups)));
            }));
  }

  private RecoverClusterResponse complete(
      RecoverClusterResponse plan, RecoverClusterResponse groups) {
    RecoverClusterResponse.Builder whole = plan.toBuilder().mergeFrom(groups);
    return (plan.hasController()
            ? whole.addAllUsersInDoubt(services.metadata().userNames())
            : whole)
        .build();
  }
}
