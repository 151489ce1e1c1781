package dev.quorumlog.broker.service.guard;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.TopicPattern;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.PatternTopics;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Tries a member's pattern on the topics that its coordinator names. That is done here, where the
 * member's rights are known, and on a worker, so that no expression holds up the node's loop.
 */
final class PatternSubscriptions {
  private static final int MAX_CACHED_NAMES = 200_000;

  private record Matches(List<String> tried, List<String> found) {}

  private final Guard.Unguarded node;

  /** The members of a group mostly have one pattern. */
  private final Cache<String, Matches> byPattern =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .expireAfterAccess(Duration.ofMinutes(1))
          .maximumWeight(MAX_CACHED_NAMES)
          .<String, Matches>weigher((pattern, matches) -> pattern.length() + matches.tried().size())
          .build();

  PatternSubscriptions(Guard.Unguarded node) {
    this.node = node;
  }

  CompletableFuture<MemberHeartbeatResponse> heartbeat(
      Caller caller, Supplier<Rights> rights, MemberHeartbeatRequest asked) {
    MemberHeartbeatRequest request =
        asked.toBuilder().clearMatched().setClientHost(caller.host()).build();
    if (!request.getPattern().isEmpty()) {
      TopicPattern unused = new TopicPattern(request.getPattern());
    }
    return node.call(caller, GroupOperations.MEMBER_HEARTBEAT, request)
        .thenCompose(
            answer ->
                answer.hasToMatch()
                    ? CompletableFuture.supplyAsync(
                            () -> report(request, answer.getToMatch(), rights.get()),
                            node.workers())
                        .thenCompose(
                            report -> node.call(caller, GroupOperations.MEMBER_HEARTBEAT, report))
                        .thenApply(taken -> answer.toBuilder().clearToMatch().build())
                    : completedFuture(answer));
  }

  private MemberHeartbeatRequest report(
      MemberHeartbeatRequest request, PatternTopics toMatch, Rights rights) {
    List<String> names = toMatch.getNamesList();
    Matches matches = byPattern.getIfPresent(toMatch.getPattern());
    if (matches == null || !matches.tried().equals(names)) {
      matches = new Matches(names, new TopicPattern(toMatch.getPattern()).select(names));
      byPattern.put(toMatch.getPattern(), matches);
    }
    return MemberHeartbeatRequest.newBuilder()
        .setGroup(request.getGroup())
        .setType(request.getType())
        .setMember(request.getMember())
        .setCoordinatorOnly(request.getCoordinatorOnly())
        .setMatched(
            toMatch.toBuilder()
                .clearNames()
                .addAllNames(
                    matches.found().stream()
                        .filter(name -> rights.show(AclRule.Resource.TOPIC, name))
                        .toList()))
        .build();
  }
}
