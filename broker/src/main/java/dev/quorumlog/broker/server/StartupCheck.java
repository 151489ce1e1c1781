package dev.quorumlog.broker.server;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.internal.HelloResponse;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks the voters who they are, and refuses a start that could only be a mistake. Silence proves
 * nothing, so a node that finds nobody starts; its links are refused later if it is a stranger.
 *
 * @param self what this node would answer
 * @param hello must end in bounded time
 */
record StartupCheck(
    NodeSettings settings,
    HelloResponse self,
    Function<HostAndPort, CompletableFuture<Optional<HelloResponse>>> hello) {
  private static final Logger log = LoggerFactory.getLogger(StartupCheck.class);

  private record VersionRange(
      ToIntFunction<HelloResponse> min, ToIntFunction<HelloResponse> max, String message) {
    String of(HelloResponse node) {
      return min.applyAsInt(node) + " to " + max.applyAsInt(node);
    }
  }

  private static final VersionRange PROTOCOLS =
      new VersionRange(
          HelloResponse::getMinProtocol,
          HelloResponse::getMaxProtocol,
          "This release (%s) is too %s: it speaks peer protocols %s, and %s (%s) speaks %s. Run a release that shares a protocol with it.");
  private static final VersionRange FORMATS =
      new VersionRange(
          HelloResponse::getMinFormat,
          HelloResponse::getMaxFormat,
          "This release (%s) is too %s: it stores formats %s, and %s (%s) stores %s. Run a release that shares a format with it.");

  private record Answer(HostAndPort address, HelloResponse node) {
    @Override
    public String toString() {
      return "node " + node.getNodeId() + " at " + address;
    }
  }

  /** Throws {@link StartupException}, or returns. */
  void run() {
    List<Answer> voters = ask(settings.voters().values());
    refuseOtherCluster(voters);
    List<Answer> members = voters.stream().filter(answer -> !isForeign(answer)).toList();
    members.forEach(answer -> refuseUnlessShared(PROTOCOLS, answer));
    members.forEach(answer -> refuseUnlessShared(FORMATS, answer));
    members.forEach(this::refuseNamesake);
    // A voter may still believe in this node's last life, so only the namesake's own word counts.
    List<HostAndPort> namesakes =
        members.stream()
            .filter(answer -> answer.node().hasNamesake())
            .map(answer -> HostAndPort.fromString(answer.node().getNamesake().getPeerAddress()))
            .filter(address -> !settings.voters().containsValue(address))
            .toList();
    ask(namesakes).stream().filter(answer -> !isForeign(answer)).forEach(this::refuseNamesake);
  }

  private List<Answer> ask(Collection<HostAndPort> addresses) {
    Map<HostAndPort, CompletableFuture<Optional<HelloResponse>>> asked = new LinkedHashMap<>();
    addresses.stream()
        .filter(address -> !address.equals(settings.listeners().get(ListenerName.PEER)))
        .forEach(address -> asked.computeIfAbsent(address, hello));
    List<Answer> answers = new ArrayList<>();
    asked.forEach(
        (address, answer) ->
            answer
                .join()
                .filter(node -> node.getRunId() != self.getRunId())
                .ifPresent(node -> answers.add(new Answer(address, node))));
    return answers;
  }

  /**
   * Either side may be the one with the wrong disk, and a stranger that started first must not keep
   * the true members out. So this node gives way only to more voters than are on its own side, or
   * to a working cluster of all the other voters.
   */
  private void refuseOtherCluster(List<Answer> voters) {
    List<Answer> theirs =
        voters.stream()
            .filter(this::isForeign)
            .collect(Collectors.groupingBy(answer -> answer.node().getClusterId()))
            .values()
            .stream()
            .max(Comparator.comparingInt(List::size))
            .orElse(List.of());
    if (theirs.isEmpty()) {
      return;
    }
    int ownVote = settings.voters().containsKey(self.getNodeId()) ? 1 : 0;
    long ours =
        ownVote
            + voters.stream()
                .filter(it -> it.node().getClusterId().equals(self.getClusterId()))
                .count();
    boolean allOthersAtWork =
        theirs.size() == settings.voters().size() - ownVote
            && theirs.stream().allMatch(answer -> answer.node().getReady());
    String conflict =
        "The data directory %s belongs to cluster %s, but %s %s in cluster %s."
            .formatted(
                self.getDirectory(),
                self.getClusterId(),
                theirs.stream().map(Answer::toString).collect(Collectors.joining(" and ")),
                theirs.size() == 1 ? "is" : "are",
                theirs.get(0).node().getClusterId());
    if (theirs.size() > ours || allOthersAtWork) {
      throw new StartupException(conflict + " Correct log.dirs or controller.quorum.voters.");
    }
    log.warn("{} This node starts, and refuses that cluster's links.", conflict);
  }

  private void refuseUnlessShared(VersionRange range, Answer answer) {
    HelloResponse other = answer.node();
    boolean tooOld = range.max().applyAsInt(self) < range.min().applyAsInt(other);
    if (tooOld || range.min().applyAsInt(self) > range.max().applyAsInt(other)) {
      throw new StartupException(
          range
              .message()
              .formatted(
                  self.getVersion(),
                  tooOld ? "old" : "new",
                  range.of(self),
                  answer,
                  other.getVersion(),
                  range.of(other)));
    }
  }

  private void refuseNamesake(Answer answer) {
    if (answer.node().getNodeId() == self.getNodeId() && answer.node().getRunning()) {
      throw new StartupException(
          "Node %d is already running at %s with the data directory %s, so it cannot also start at %s with %s. Give this node its own broker.id."
              .formatted(
                  self.getNodeId(),
                  answer.address(),
                  answer.node().getDirectory(),
                  settings.advertised().get(ListenerName.PEER),
                  self.getDirectory()));
    }
  }

  private boolean isForeign(Answer answer) {
    String theirs = answer.node().getClusterId();
    return !self.getClusterId().isEmpty()
        && !theirs.isEmpty()
        && !theirs.equals(self.getClusterId());
  }
}
