package dev.quorumlog.broker.core.node;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.group.GroupCoordinator;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.broker.core.replica.Table;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.ListHostedGroupsRequest;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SyncGroupRequest;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Finds each consumer group's coordinator: the leader of the offset group that its name picks. */
final class Coordinators {
  private static final int CALL_MILLIS = 15_000;

  /** Joining and syncing last as long as a rebalance, which the coordinator itself bounds. */
  private static final int REBALANCE_MILLIS = Integer.MAX_VALUE;

  private static final Refusal UNAVAILABLE =
      Refusals.of(
          ErrorCode.COORDINATOR_NOT_AVAILABLE,
          "The brokers that hold this group's offsets have no leader. `quorumlog cluster status` shows which are down.");

  private static final Refusal NOT_COORDINATOR =
      Refusals.of(ErrorCode.NOT_COORDINATOR, "This broker does not coordinate that group.");

  private final Services services;
  private final Replicas replicas;
  private final Router router;

  Coordinators(Services services, Replicas replicas, Router router) {
    this.services = services;
    this.replicas = replicas;
    this.router = router;
  }

  GroupCoordinator create(Replica replica) {
    return new GroupCoordinator(new CoordinatorView(services, router, replica.clock()));
  }

  void register(Handlers handlers) {
    for (Operation<?, ?> operation : Operations.ALL) {
      if (operation.route() == Operation.Route.COORDINATOR) {
        register(handlers, operation);
      }
    }
    handlers
        .on(GroupOperations.LIST_GROUPS, (request, reply) -> listOnceSynced(reply))
        .on(
            PeerOperations.LIST_HOSTED_GROUPS,
            (request, reply) ->
                local(new GroupId(GroupId.OFFSETS_TOPIC, request.getOffsetsPartition()))
                    .listGroups(
                        reply.after(
                            groups ->
                                reply.done(
                                    ListGroupsResponse.newBuilder()
                                        .addAllGroups(groups)
                                        .build()))));
  }

  <Q extends Message, R extends Message> void call(
      Operation<Q, R> operation, Q request, Reply<R> reply) {
    boolean rebalancing =
        request instanceof JoinGroupRequest || request instanceof SyncGroupRequest;
    Reply<R> translated = Reply.of(reply::done, refusal -> reply.refuse(translate(refusal)));
    locate(
        groupOf(request),
        reply.after(
            group ->
                router.callLeader(
                    group,
                    operation,
                    request,
                    rebalancing ? REBALANCE_MILLIS : CALL_MILLIS,
                    UNAVAILABLE,
                    translated)));
  }

  void find(String name, Reply<Broker> reply) {
    locate(
        name,
        reply.after(
            group ->
                router.await(
                    () -> services.directory().leaderOf(group) >= 0,
                    Router.ELECTION_WAIT_MILLIS,
                    found -> {
                      NodeRecord node =
                          services.metadata().node(services.directory().leaderOf(group));
                      if (node == null) {
                        reply.refuse(UNAVAILABLE);
                      } else {
                        reply.done(Descriptions.broker(services, node.getInfo()));
                      }
                    })));
  }

  private <Q extends Message, R extends Message> void register(
      Handlers handlers, Operation<Q, R> operation) {
    handlers.on(
        operation,
        (request, reply) -> {
          Topic offsets = services.metadata().topic(GroupId.OFFSETS_TOPIC);
          if (offsets == null) {
            throw new RefusedException(NOT_COORDINATOR);
          }
          local(pick(offsets, groupOf(request))).handlers().handle(operation, request, reply);
        });
  }

  /** The offset groups are made when the first consumer group needs them. */
  private void locate(String name, Reply<GroupId> reply) {
    Topic offsets = services.metadata().topic(GroupId.OFFSETS_TOPIC);
    if (offsets != null) {
      reply.done(pick(offsets, name));
      return;
    }
    router.callController(
        PeerOperations.CREATE_OFFSET_GROUPS,
        Done.getDefaultInstance(),
        Reply.of(
            done -> {
              Topic made = services.metadata().topic(GroupId.OFFSETS_TOPIC);
              if (made == null) {
                reply.refuse(UNAVAILABLE);
              } else {
                reply.done(pick(made, name));
              }
            },
            refusal ->
                reply.refuse(
                    Refusals.of(ErrorCode.COORDINATOR_NOT_AVAILABLE, refusal.getMessage()))));
  }

  /** A node that has not heard of the offset groups cannot tell by itself that there are none. */
  private void listOnceSynced(Reply<ListGroupsResponse> reply) {
    if (services.metadata().topic(GroupId.OFFSETS_TOPIC) != null) {
      listAll(reply);
      return;
    }
    router.trySyncMetadata(
        current -> {
          if (current) {
            listAll(reply);
          } else {
            reply.done(ListGroupsResponse.newBuilder().setIncomplete(true).build());
          }
        });
  }

  private void listAll(Reply<ListGroupsResponse> reply) {
    Topic offsets = services.metadata().topic(GroupId.OFFSETS_TOPIC);
    List<GroupId> groups = offsets == null ? List.of() : offsets.groups();
    List<GroupSummary> found = new ArrayList<>();
    ListGroupsResponse.Builder response = ListGroupsResponse.newBuilder();
    Countdown left =
        new Countdown(
            groups.size(),
            () -> {
              found.sort(Comparator.comparing(GroupSummary::getGroup));
              reply.done(response.addAllGroups(found).build());
            });
    for (GroupId group : groups) {
      if (isLongLeaderless(group)) {
        response.setIncomplete(true);
        left.arrive();
        continue;
      }
      router.callLeader(
          group,
          PeerOperations.LIST_HOSTED_GROUPS,
          ListHostedGroupsRequest.newBuilder().setOffsetsPartition(group.partition()).build(),
          Router.ELECTION_WAIT_MILLIS,
          UNAVAILABLE,
          Reply.of(
              part -> {
                found.addAll(part.getGroupsList());
                left.arrive();
              },
              refusal -> {
                response.setIncomplete(true);
                left.arrive();
              }));
    }
  }

  /** Waiting for such a group would only let the caller's deadline pass, which names no cause. */
  private boolean isLongLeaderless(GroupId group) {
    return services.directory().leaderOf(group) < 0
        && services.directory().get(group) != null
        && services.nowMillis() - services.directory().leaderlessSince(group)
            >= Router.ELECTION_WAIT_MILLIS;
  }

  private GroupCoordinator local(GroupId group) {
    Replica replica = replicas.get(group);
    if (replica == null) {
      throw new RefusedException(NOT_COORDINATOR);
    }
    return (GroupCoordinator) ((Table) replica.machine()).logic();
  }

  /**
   * Clients know what to do about a coordinator that has gone, but not about a link between nodes.
   */
  private static Refusal translate(Refusal refusal) {
    return refusal.getCode() == ErrorCode.NETWORK_EXCEPTION
            || refusal.getCode() == ErrorCode.REQUEST_TIMED_OUT
        ? refusal.toBuilder().setCode(ErrorCode.COORDINATOR_NOT_AVAILABLE).build()
        : refusal;
  }

  /** As Kafka picks a partition of its offsets topic. Stored offsets depend on it. */
  private static GroupId pick(Topic offsets, String name) {
    return new GroupId(offsets.id(), (name.hashCode() & Integer.MAX_VALUE) % offsets.partitions());
  }

  private static String groupOf(Message request) {
    return (String) request.getField(request.getDescriptorForType().findFieldByName("group"));
  }
}
