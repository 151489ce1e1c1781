package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.internal.ListHostedGroupsRequest;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.ListGroupsResponse;
import java.util.Comparator;

/** Lists the cluster's consumer groups, by asking every coordinator. */
record GroupListing(CoordinatorRouter coordinators) {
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

  private void list(Reply<ListGroupsResponse> reply) {
    new CoordinatorSurvey(coordinators)
        .ask(
            PeerOperations.LIST_HOSTED_GROUPS,
            partition ->
                ListHostedGroupsRequest.newBuilder().setOffsetsPartition(partition).build(),
            (answers, complete) ->
                reply.done(
                    ListGroupsResponse.newBuilder()
                        .setIncomplete(!complete)
                        .addAllGroups(
                            answers.stream()
                                .flatMap(answer -> answer.getGroupsList().stream())
                                .sorted(Comparator.comparing(GroupSummary::getGroup))
                                .toList())
                        .build()));
  }
}
