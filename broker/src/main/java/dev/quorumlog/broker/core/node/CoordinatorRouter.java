package dev.quorumlog.broker.core.node;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.coordinator.CoordinatorErrors;
import dev.quorumlog.broker.core.coordinator.CoordinatorRuntime;
import dev.quorumlog.broker.core.group.GroupCoordinator;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.broker.core.replica.Table;
import dev.quorumlog.broker.core.transaction.TransactionCoordinator;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SyncGroupRequest;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the coordinator of a key, such as a group's id: the leader of the partition that the key
 * picks in an internal topic.
 *
 * @param create makes that topic, when the first key needs it
 * @param leaderless what a caller hears if the partition has no leader
 */
record CoordinatorRouter(
    Services services,
    Replicas replicas,
    Router router,
    long topicId,
    Operation.Route route,
    Operation<Done, Done> create,
    CoordinatorErrors errors,
    Refusal leaderless) {
  private static final int CALL_MILLIS = 15_000;

  /** Joining and syncing last as long as a rebalance, which the coordinator itself bounds. */
  private static final int REBALANCE_MILLIS = Integer.MAX_VALUE;

  static CoordinatorRouter ofGroups(Services services, Replicas replicas, Router router) {
    return new CoordinatorRouter(
        services,
        replicas,
        router,
        GroupId.OFFSETS_TOPIC,
        Operation.Route.COORDINATOR,
        PeerOperations.CREATE_OFFSET_GROUPS,
        GroupCoordinator.ERRORS,
        Refusals.of(
            ErrorCode.COORDINATOR_NOT_AVAILABLE,
            "The brokers that hold this group's offsets have no leader. `quorumlog cluster status` shows which are down."));
  }

  static CoordinatorRouter ofTransactions(Services services, Replicas replicas, Router router) {
    return new CoordinatorRouter(
        services,
        replicas,
        router,
        GroupId.TRANSACTIONS_TOPIC,
        Operation.Route.TRANSACTION_COORDINATOR,
        TransactionOperations.CREATE_TRANSACTION_GROUPS,
        TransactionCoordinator.ERRORS,
        Refusals.of(
            ErrorCode.COORDINATOR_NOT_AVAILABLE,
            "The brokers that hold this transactional id have no leader. `quorumlog cluster status` shows which are down."));
  }

  @Nullable Topic topic() {
    return services.metadata().topic(topicId);
  }

  void register(Handlers handlers) {
    for (Operation<?, ?> operation : Operations.BY_NAME.values()) {
      if (operation.route() == route) {
        register(handlers, operation);
      }
    }
  }

  /** The coordinator of a partition, if this node has a replica of it. */
  CoordinatorRuntime local(int partition) {
    Replica replica = replicas.get(new GroupId(topicId, partition));
    if (replica == null) {
      throw new RefusedException(errors.notLeader());
    }
    return ((Table) replica.machine()).logic();
  }

  <Q extends Message, R extends Message> void call(
      Operation<Q, R> operation, Q request, Reply<R> reply) {
    boolean rebalancing =
        request instanceof JoinGroupRequest || request instanceof SyncGroupRequest;
    Reply<R> translated = Reply.of(reply::done, refusal -> reply.refuse(translate(refusal)));
    int timeoutMillis = rebalancing ? REBALANCE_MILLIS : CALL_MILLIS;
    Consumer<GroupId> call =
        group ->
            router.callLeader(group, operation, request, timeoutMillis, leaderless, translated);
    locate(operation.key().apply(request), reply.after(call));
  }

  void find(String key, Reply<Broker> reply) {
    locate(
        key,
        reply.after(
            group ->
                router.await(
                    () -> services.directory().leaderOf(group) >= 0,
                    Router.ELECTION_WAIT_MILLIS,
                    found -> {
                      NodeRecord node =
                          services.metadata().node(services.directory().leaderOf(group));
                      if (node == null) {
                        reply.refuse(leaderless);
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
          Topic topic = topic();
          if (topic == null) {
            throw new RefusedException(errors.notLeader());
          }
          local(pick(topic, operation.key().apply(request)).partition())
              .handle(operation, request, reply);
        });
  }

  void locate(String key, Reply<GroupId> reply) {
    Topic topic = topic();
    if (topic != null) {
      reply.done(pick(topic, key));
      return;
    }
    router.callController(
        create,
        Done.getDefaultInstance(),
        Reply.of(
            done -> {
              Topic made = topic();
              if (made == null) {
                reply.refuse(leaderless);
              } else {
                reply.done(pick(made, key));
              }
            },
            refusal ->
                reply.refuse(
                    Refusals.of(ErrorCode.COORDINATOR_NOT_AVAILABLE, refusal.getMessage()))));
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
  private static GroupId pick(Topic topic, String key) {
    return new GroupId(topic.id(), (key.hashCode() & Integer.MAX_VALUE) % topic.partitions());
  }
}
