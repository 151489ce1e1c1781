package dev.quorumlog.broker.core.node;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Health;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.metadata.Versions;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.CreateTopicsResponse;
import dev.quorumlog.v1.ElectUncleanResponse;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sends each call from a listener to the node that answers it. */
record Dispatcher(
    Services services,
    Handlers handlers,
    Router router,
    CoordinatorRouter groups,
    CoordinatorRouter transactions) {
  private static final int LEADER_WAIT_MILLIS = 5000;

  /** How long after its start a node with no metadata holds calls back, before it refuses them. */
  private static final int START_MILLIS = 3000;

  <Q extends Message, R extends Message> void call(
      Operation<Q, R> operation, Q request, Reply<R> reply) {
    Health health = services.health();
    if (health.withoutMetadata() == null
        || operation.route() == Operation.Route.HERE_WITHOUT_METADATA) {
      route(operation, request, reply);
      return;
    }
    router.await(
        () -> health.withoutMetadata() == null,
        services.peers().startedAt() + START_MILLIS - services.nowMillis(),
        known -> {
          Refusal refusal = health.withoutMetadata();
          if (refusal == null) {
            route(operation, request, reply);
          } else {
            reply.refuse(refusal);
          }
        });
  }

  private <Q extends Message, R extends Message> void route(
      Operation<Q, R> operation, Q request, Reply<R> reply) {
    if (operation.format() > 1 && !services.metadata().hasFormat(operation.format())) {
      // A new cluster agrees on its format a moment after its nodes are ready.
      ClusterMetadata metadata = services.metadata();
      boolean due =
          Versions.agree(metadata.cluster(), metadata.nodes()).getFormat() >= operation.format();
      router.await(
          () -> metadata.hasFormat(operation.format()),
          due ? START_MILLIS : 0,
          agreed -> {
            if (agreed) {
              route(operation, request, reply);
            } else {
              reply.refuse(Refusals.untilUpgraded(operation.name()));
            }
          });
      return;
    }
    switch (operation.route()) {
      case HERE, HERE_WITHOUT_METADATA, BESIDE_THE_NODE ->
          handlers.handle(operation, request, reply);
      case COORDINATOR, TRANSACTION_COORDINATOR -> {
        if (operation.staysHere().test(request)) {
          handlers.handle(operation, request, reply);
        } else {
          (operation.route() == groups.route() ? groups : transactions)
              .call(operation, request, reply);
        }
      }
      case CONTROLLER ->
          router.callController(
              operation,
              request,
              reply.after(
                  response ->
                      awaitLeaders(
                          services,
                          router,
                          awaited(request, response),
                          () -> reply.done(response))));
    }
  }

  /**
   * Waits a while for groups to have leaders, so that the caller's next step finds them working.
   */
  static void awaitLeaders(Services services, Router router, List<GroupId> groups, Runnable then) {
    Deque<GroupId> left = new ArrayDeque<>(groups);
    router.await(
        () -> {
          while (!left.isEmpty()
              && (services.directory().leaderOf(left.getFirst()) >= 0
                  || !services.metadata().exists(left.getFirst()))) {
            left.removeFirst();
          }
          return left.isEmpty();
        },
        LEADER_WAIT_MILLIS,
        all -> then.run());
  }

  private List<GroupId> awaited(Message request, Message response) {
    if (response instanceof CreateTopicsResponse created) {
      return created.getTopicsList().stream()
          .flatMap(topic -> groupsOf(services.metadata().topic(topic.getId())).stream())
          .toList();
    }
    if (request instanceof AlterTopicRequest alter && alter.hasPartitions()) {
      return groupsOf(services.metadata().topic(alter.getName()));
    }
    if (response instanceof ElectUncleanResponse elected
        && elected.getElection().getGeneration() > 0) {
      return groupsOf(services.metadata().topic(elected.getElection().getTopic())).stream()
          .filter(group -> group.partition() == elected.getElection().getPartition())
          .toList();
    }
    return List.of();
  }

  private static List<GroupId> groupsOf(@Nullable Topic topic) {
    return topic == null ? List.of() : topic.groups();
  }
}
