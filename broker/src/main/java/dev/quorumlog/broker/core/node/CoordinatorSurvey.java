package dev.quorumlog.broker.core.node;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;

/** Asks every coordinator of one kind the same question. */
record CoordinatorSurvey(CoordinatorRouter coordinators) {
  /**
   * Gives the answers, and whether they are all. A node that has not heard of the coordinators'
   * topic cannot tell by itself that there is none.
   */
  <Q extends Message, R extends Message> void ask(
      Operation<Q, R> operation, IntFunction<Q> request, BiConsumer<List<R>, Boolean> then) {
    if (coordinators.topic() != null) {
      askAll(operation, request, then);
      return;
    }
    coordinators
        .router()
        .trySyncMetadata(
            current -> {
              if (current) {
                askAll(operation, request, then);
              } else {
                then.accept(List.of(), false);
              }
            });
  }

  private <Q extends Message, R extends Message> void askAll(
      Operation<Q, R> operation, IntFunction<Q> request, BiConsumer<List<R>, Boolean> then) {
    Topic topic = coordinators.topic();
    List<GroupId> all = topic == null ? List.of() : topic.groups();
    List<GroupId> asked = all.stream().filter(group -> !isLongLeaderless(group)).toList();
    List<R> answers = new ArrayList<>();
    Countdown left =
        new Countdown(asked.size(), () -> then.accept(answers, answers.size() == all.size()));
    for (GroupId group : asked) {
      Reply<R> part = Reply.of(answers::add, refusal -> {});
      coordinators
          .router()
          .callLeader(
              group,
              operation,
              request.apply(group.partition()),
              Router.ELECTION_WAIT_MILLIS,
              coordinators.errors().notLeader(),
              part.andThen(left::arrive));
    }
  }

  /** Waiting for such a group would only let the caller's deadline pass, which names no cause. */
  private boolean isLongLeaderless(GroupId group) {
    Services services = coordinators.services();
    return services.directory().leaderOf(group) < 0
        && services.directory().get(group) != null
        && services.nowMillis() - services.directory().leaderlessSince(group)
            >= Router.ELECTION_WAIT_MILLIS;
  }
}
