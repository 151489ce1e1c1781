package dev.quorumlog.broker.service.guard;

import com.google.common.collect.Lists;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserChanges;
import dev.quorumlog.internal.UserResults;
import dev.quorumlog.v1.AccessResults;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The way from checked changes to the controller, and back to this node's copy of the users. */
record UserStore(Api node) {
  /**
   * Answers from this node's copy, given whether that may be stale. Describing the settings first
   * brings the node's metadata up to date, or says that it cannot.
   */
  <R> CompletableFuture<R> read(Function<Boolean, R> answer) {
    return node.call(
            Caller.NODE,
            AdminOperations.DESCRIBE_SETTINGS,
            DescribeSettingsRequest.getDefaultInstance())
        .thenApply(synced -> answer.apply(synced.getPossiblyStale()));
  }

  /** What the first release knows goes its way, and so works during an upgrade too. */
  <R> CompletableFuture<R> change(UserChange.Builder change, R answer) {
    if (isInFirstFormat(change)) {
      return node.call(Caller.NODE, PeerOperations.CHANGE_USER, change.build())
          .thenApply(done -> answer);
    }
    return send(UserChanges.newBuilder().addChanges(change))
        .thenApply(
            results -> {
              if (results.getResults(0).getCode() != ErrorCode.NONE) {
                throw new RefusedException(results.getResults(0));
              }
              return answer;
            });
  }

  /**
   * Makes a change for each item that {@code checked} does not refuse. Several that add rules to
   * one user travel as one, and share its result.
   */
  <T> CompletableFuture<AccessResults> changeEach(
      List<T> items, Function<T, UserChange.Builder> checked) {
    List<UserChange.Builder> changes = new ArrayList<>();
    Map<String, Integer> merges = new HashMap<>();
    List<Function<UserResults, Refusal>> outcomes = new ArrayList<>();
    for (T item : AccessChecks.fewEnough(items)) {
      try {
        UserChange.Builder change = checked.apply(item);
        int index =
            change.hasMerge() && !change.getMerge().hasPassword()
                ? merges.computeIfAbsent(change.getUser(), first -> changes.size())
                : changes.size();
        if (index == changes.size()) {
          changes.add(change);
        } else {
          changes.get(index).getMergeBuilder().mergeFrom(change.getMerge());
        }
        outcomes.add(results -> results.getResults(index));
      } catch (RefusedException e) {
        outcomes.add(results -> e.refusal());
      }
    }
    var request = UserChanges.newBuilder();
    changes.forEach(request::addChanges);
    return send(request)
        .thenApply(
            results ->
                AccessResults.newBuilder()
                    .addAllResults(Lists.transform(outcomes, outcome -> outcome.apply(results)))
                    .build());
  }

  CompletableFuture<UserResults> send(UserChanges.Builder changes) {
    return changes.getChangesCount() + changes.getDeletionsCount() == 0
        ? CompletableFuture.completedFuture(UserResults.getDefaultInstance())
        : node.call(Caller.NODE, PeerOperations.CHANGE_USERS, changes.build());
  }

  static UserChange.Builder to(String user) {
    return UserChange.newBuilder().setUser(AccessChecks.user(user));
  }

  private static boolean isInFirstFormat(UserChange.Builder change) {
    return AccessChecks.isPlainName(change.getUser())
        && switch (change.getChangeCase()) {
          case CREATE, REPLACE, DELETE, REVOKE -> true;
          case GRANT ->
              change.getGrant().getGrantsList().stream()
                  .noneMatch(grant -> grant.getResource() == Grant.Resource.TRANSACTIONAL_ID);
          default -> false;
        };
  }
}
