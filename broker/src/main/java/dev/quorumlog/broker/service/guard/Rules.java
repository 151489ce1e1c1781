package dev.quorumlog.broker.service.guard;

import static dev.quorumlog.v1.Grant.Resource.CLUSTER;
import static dev.quorumlog.v1.Grant.Resource.GROUP;
import static dev.quorumlog.v1.Grant.Resource.TOPIC;
import static dev.quorumlog.v1.Grant.Right.ADMIN;
import static dev.quorumlog.v1.Grant.Right.READ;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Permit;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.DeleteGroupRequest;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Grant.Resource;
import dev.quorumlog.v1.Grant.Right;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.SyncGroupRequest;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The right that each operation needs. One with no rule here is refused to all but the cluster's
 * administrators.
 */
final class Rules {
  /** Refuses a call, or passes on as much of it as the permit covers. */
  @FunctionalInterface
  interface Rule<Q, R> {
    CompletableFuture<R> apply(Permit permit, Q request, Function<Q, CompletableFuture<R>> next);
  }

  private final Map<Operation<?, ?>, Rule<?, ?>> byOperation = new HashMap<>();

  Rules(Accounts accounts) {
    forTopics(accounts);
    forGroups();
    Stream.of(
            Operations.CLUSTER_STATUS,
            Operations.DESCRIBE_REPLICAS,
            Operations.DESCRIBE_SCRUB,
            Operations.DOCTOR,
            Operations.COUNTS,
            Operations.LIST_LOSSES)
        .forEach(operation -> need(operation, READ, CLUSTER, request -> ""));
    // ReadLosses finds its records by a quarantine's id, whichever topic the request names.
    Stream.of(
            Operations.ALTER_CLUSTER_SETTINGS,
            Operations.ELECT_PREFERRED,
            Operations.ELECT_UNCLEAN,
            Operations.READ_LOSSES,
            Operations.RECOVER_CLUSTER,
            Operations.REASSIGN,
            Operations.DECOMMISSION,
            Operations.REBALANCE,
            Operations.SCRUB,
            Operations.SKIP_DAMAGED,
            Operations.WRITE,
            Operations.CREATE_USER,
            Operations.DELETE_USER,
            Operations.GRANT_RIGHTS,
            Operations.REVOKE_RIGHTS,
            Operations.LIST_USERS)
        .forEach(operation -> need(operation, ADMIN, CLUSTER, request -> ""));
  }

  @SuppressWarnings("unchecked") // `on` stores a rule only under its own operation.
  <Q extends Message, R extends Message> Rule<Q, R> of(Operation<Q, R> operation) {
    Rule<Q, R> rule = (Rule<Q, R>) byOperation.get(operation);
    if (rule == null) {
      throw new RefusedException(
          ErrorCode.CLUSTER_AUTHORIZATION_FAILED, "No right allows " + operation + ".");
    }
    return rule;
  }

  private void forTopics(Accounts accounts) {
    on(Operations.METADATA, new MetadataRule(accounts));
    on(Operations.FETCH_BATCHES, ItemRules::fetchBatches);
    on(Operations.LIST_OFFSETS, ItemRules::listOffsets);
    on(Operations.CREATE_TOPICS, ItemRules::createTopics);
    need(Operations.ALTER_TOPIC, ADMIN, TOPIC, AlterTopicRequest::getName);
    need(Operations.DELETE_RECORDS, ADMIN, TOPIC, DeleteRecordsRequest::getTopic);
    need(Operations.RESTORE_BATCHES, ADMIN, TOPIC, RestoreBatchesRequest::getTopic);
    whole(
        Operations.READ_BATCHES,
        (permit, request) -> {
          // It is routed by the name and read by the id, so both count.
          permit.require(READ, TOPIC, request.getTopic());
          return permit.checkTopic(READ, request.getTopic(), request.getTopicId());
        });
    whole(
        Operations.DELETE_TOPIC,
        (permit, request) -> permit.checkTopic(ADMIN, request.getName(), request.getId()));
    whole(
        Operations.DESCRIBE_SETTINGS,
        (permit, request) ->
            request.getTopic().isEmpty()
                ? permit.check(READ, CLUSTER, "")
                : permit.checkSight(TOPIC, request.getTopic()));
    whole(
        Operations.INIT_PRODUCER,
        (permit, request) ->
            permit.rights().allowWritingSomeTopic() ? null : permit.cannotProduce());
  }

  private void forGroups() {
    need(Operations.JOIN_GROUP, READ, GROUP, JoinGroupRequest::getGroup);
    need(Operations.SYNC_GROUP, READ, GROUP, SyncGroupRequest::getGroup);
    need(Operations.HEARTBEAT, READ, GROUP, HeartbeatRequest::getGroup);
    need(Operations.LEAVE_GROUP, READ, GROUP, LeaveGroupRequest::getGroup);
    need(Operations.DELETE_GROUP, ADMIN, GROUP, DeleteGroupRequest::getGroup);
    whole(
        Operations.DESCRIBE_GROUP,
        (permit, request) -> permit.checkSight(GROUP, request.getGroup()));
    on(Operations.COMMIT_OFFSETS, ItemRules::commitOffsets);
    on(Operations.FETCH_OFFSETS, ItemRules::fetchOffsets);
    on(Operations.DELETE_OFFSETS, ItemRules::deleteOffsets);
    on(Operations.LIST_GROUPS, ItemRules::listGroups);
  }

  private <Q extends Message, R extends Message> void need(
      Operation<Q, R> operation, Right right, Resource resource, Function<Q, String> name) {
    whole(operation, (permit, request) -> permit.check(right, resource, name.apply(request)));
  }

  private <Q extends Message, R extends Message> void whole(
      Operation<Q, R> operation, BiFunction<Permit, Q, @Nullable Refusal> check) {
    on(
        operation,
        (permit, request, next) -> {
          Permit.throwIfAny(check.apply(permit, request));
          return next.apply(request);
        });
  }

  private <Q extends Message, R extends Message> void on(
      Operation<Q, R> operation, Rule<Q, R> rule) {
    byOperation.put(operation, rule);
  }
}
