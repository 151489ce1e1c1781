package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.group.GroupCoordinator;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.internal.ListHostedGroupsRequest;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.ListGroupsResponse;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Lists the cluster's consumer groups, by asking every coordinator. */
record GroupListing(Services services, Router router, CoordinatorRouter coordinators) {
  void register(Handlers handlers) {
    handlers
        .on(GroupOperations.LIST_GROUPS, (request, reply) -> list(reply))
        .on(
            PeerOperations.LIST_HOSTED_GROUPS,
            (request, reply) ->
                coordinators
                    .local(request.getOffsetsPartition())
                    .handle(PeerOperations.LIST_HOSTED_GROUPS, request, reply));
  }

  /** A node that has not heard of the offset groups cannot tell by itself that there are none. */
  private void list(Reply<ListGroupsResponse> reply) {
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
      Reply<ListGroupsResponse> part =
          Reply.of(
              hosted -> found.addAll(hosted.getGroupsList()),
              refusal -> response.setIncomplete(true));
      router.callLeader(
          group,
          PeerOperations.LIST_HOSTED_GROUPS,
          ListHostedGroupsRequest.newBuilder().setOffsetsPartition(group.partition()).build(),
          Router.ELECTION_WAIT_MILLIS,
          GroupCoordinator.ERRORS.notLeader(),
          part.andThen(left::arrive));
    }
  }

  /** Waiting for such a group would only let the caller's deadline pass, which names no cause. */
  private boolean isLongLeaderless(GroupId group) {
    return services.directory().leaderOf(group) < 0
        && services.directory().get(group) != null
        && services.nowMillis() - services.directory().leaderlessSince(group)
            >= Router.ELECTION_WAIT_MILLIS;
  }
}
