package dev.quorumlog.broker.service.guard;

import com.google.gson.JsonObject;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreateTopicsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Writes the audit line of each call that changes something, before its client is answered. */
final class Auditor {
  private final Api node;
  private final Accounts accounts;
  private final OutsideCommits outsideCommits = new OutsideCommits();

  Auditor(Api node, Accounts accounts) {
    this.node = node;
    this.accounts = accounts;
  }

  /** Makes a call that the caller has the right to. */
  <Q extends Message, R extends Message> CompletableFuture<R> call(
      Caller caller, Operation<Q, R> operation, Q request, Supplier<CompletableFuture<R>> call) {
    if (request instanceof MetadataRequest metadata && metadata.getAllowAutoCreate()) {
      return mayCreate(caller, metadata.getTopicsList(), call);
    }
    if (!operation.isAudited().test(request)) {
      return call.get();
    }
    CompletableFuture<R> answer;
    try {
      answer = call.get();
    } catch (RefusedException e) {
      answer = CompletableFuture.failedFuture(e);
    }
    return answer.whenComplete(
        (result, failure) -> {
          if (failure != null) {
            write(caller, operation.name(), request, null, List.of(refusalOf(failure)));
          } else {
            answered(
                caller, operation.name(), request, result, operation.itemResults().apply(result));
          }
        });
  }

  /** Makes a call that creates those of the topics that are missing. */
  <R> CompletableFuture<R> mayCreate(
      Caller caller, List<String> topics, Supplier<CompletableFuture<R>> call) {
    if (!accounts.autoCreatesTopics() || topics.stream().allMatch(accounts::hasTopic)) {
      return call.get();
    }
    // This node may only be behind. Asking for a topic that it lacks makes it catch up.
    return node.call(
            caller,
            LogOperations.METADATA,
            MetadataRequest.newBuilder().addAllTopics(topics).build())
        .thenCompose(
            before -> {
              List<String> missing =
                  before.getTopicsList().stream()
                      .filter(TopicInfo::hasRefusal)
                      .map(TopicInfo::getName)
                      .distinct()
                      .toList();
              return call.get().whenComplete((result, failure) -> created(caller, missing));
            });
  }

  private void created(Caller caller, List<String> missing) {
    for (String topic : missing) {
      if (accounts.hasTopic(topic)) {
        Message request = TopicInfo.newBuilder().setName(topic).build();
        write(caller, "AutoCreateTopic", request, null, List.of());
      }
    }
  }

  private void answered(
      Caller caller, String action, Message request, Message result, List<Refusal> items) {
    if (request instanceof CreateTopicsRequest asked
        && result instanceof CreateTopicsResponse created) {
      for (int index = 0; index < created.getTopicsCount(); index++) {
        Message topic = asked.getTopics(index);
        write(caller, action, topic, null, List.of(created.getTopics(index).getRefusal()));
      }
    } else if (!(request instanceof CommitOffsetsRequest commit)
        || outsideCommits.mayBeReset(caller, commit)) {
      write(caller, action, request, result, items);
    }
  }

  /** {@code results} has one for each part of the call, or none if it simply succeeded. */
  private void write(
      Caller caller,
      String action,
      Message request,
      @Nullable Message result,
      List<Refusal> results) {
    List<Refusal> failed =
        results.stream().filter(each -> each.getCode() != ErrorCode.NONE).toList();
    var details = new JsonObject();
    details.add("request", AuditDetails.of(request, failed.isEmpty()));
    if (result != null
        && result.getSerializedSize() > 0
        && (results.isEmpty() || !failed.isEmpty())) {
      details.add("result", AuditDetails.of(result, failed.isEmpty()));
    }
    String user = caller.principal().name();
    String outcome;
    if (failed.isEmpty()) {
      outcome = "OK";
    } else if (failed.size() < results.size()) {
      outcome = "PARTIAL";
    } else if (failed.stream().anyMatch(Refusal::getMayHaveBeenWritten)) {
      outcome = "UNKNOWN";
    } else {
      accounts
          .audit()
          .refusal(user, caller.host(), action, failed.get(0).getCode().name(), details);
      return;
    }
    accounts.audit().change(user, caller.host(), action, outcome, details);
  }

  /** Unlike {@link Failures#refusalOf}, this leaves the logging of a fault to the listener. */
  private static Refusal refusalOf(Throwable failure) {
    return Failures.causeOf(failure) instanceof RefusedException refused
        ? refused.refusal()
        : Refusals.uncertain(ErrorCode.UNKNOWN_SERVER_ERROR, "");
  }
}
