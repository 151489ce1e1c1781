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
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks the voters who they are, and refuses a start that could only be a mistake. Silence proves
 * nothing, so a node that finds nobody starts; its links are refused later if it is a stranger.
 */
final class StartupCheck {
  private static final Logger log = LoggerFactory.getLogger(StartupCheck.class);

  private record Answer(HostAndPort address, HelloResponse node) {
    @Override
    public String toString() {
      return "node " + node.getNodeId() + " at " + address;
    }
  }

  private final NodeSettings settings;
  private final HelloResponse self;
  private final Function<HostAndPort, CompletableFuture<Optional<HelloResponse>>> hello;

  /** {@code self} is what this node would answer; {@code hello} must end in bounded time. */
  StartupCheck(
      NodeSettings settings,
      HelloResponse self,
      Function<HostAndPort, CompletableFuture<Optional<HelloResponse>>> hello) {
    this.settings = settings;
    this.self = self;
    this.hello = hello;
  }

  /** Throws {@link StartupException}, or returns. */
  void run() {
    List<Answer> voters = ask(settings.voters().values());
    refuseOtherCluster(voters);
    List<Answer> members = voters.stream().filter(answer -> !isForeign(answer)).toList();
    members.forEach(this::refuseOtherProtocol);
    members.forEach(this::refuseOtherFormat);
    members.forEach(this::refuseNamesake);
    // A voter may still believe in this node's last life, so only the namesake's own word counts.
    ask(
            members.stream()
                .filter(answer -> answer.node().hasNamesake())
                .map(answer -> HostAndPort.fromString(answer.node().getNamesake().getPeerAddress()))
                .filter(address -> !settings.voters().containsValue(address))
                .toList())
        .stream()
        .filter(answer -> !isForeign(answer))
        .forEach(this::refuseNamesake);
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
            + voters.stream().filter(it -> it.node().getClusterId().equals(clusterId())).count();
    boolean allOthersAtWork =
        theirs.size() == settings.voters().size() - ownVote
            && theirs.stream().allMatch(answer -> answer.node().getReady());
    String conflict =
        "The data directory %s belongs to cluster %s, but %s %s in cluster %s."
            .formatted(
                self.getDirectory(),
                clusterId(),
                theirs.stream().map(Answer::toString).collect(Collectors.joining(" and ")),
                theirs.size() == 1 ? "is" : "are",
                theirs.get(0).node().getClusterId());
    if (theirs.size() > ours || allOthersAtWork) {
      throw new StartupException(conflict + " Correct log.dirs or controller.quorum.voters.");
    }
    log.warn("{} This node starts, and refuses that cluster's links.", conflict);
  }

  private void refuseOtherProtocol(Answer answer) {
    HelloResponse other = answer.node();
    boolean tooOld = self.getMaxProtocol() < other.getMinProtocol();
    if (tooOld || self.getMinProtocol() > other.getMaxProtocol()) {
      throw new StartupException(
          "This release (%s) is too %s: it speaks peer protocols %d to %d, and %s (%s) speaks %d to %d. Run a release that shares a protocol with it."
              .formatted(
                  self.getVersion(),
                  tooOld ? "old" : "new",
                  self.getMinProtocol(),
                  self.getMaxProtocol(),
                  answer,
                  other.getVersion(),
                  other.getMinProtocol(),
                  other.getMaxProtocol()));
    }
  }

  private void refuseOtherFormat(Answer answer) {
    HelloResponse other = answer.node();
    boolean tooOld = self.getMaxFormat() < other.getMinFormat();
    if (tooOld || self.getMinFormat() > other.getMaxFormat()) {
      throw new StartupException(
          "This release (%s) is too %s: it stores formats %d to %d, and %s (%s) stores %d to %d. Run a release that shares a format with it."
              .formatted(
                  self.getVersion(),
                  tooOld ? "old" : "new",
                  self.getMinFormat(),
                  self.getMaxFormat(),
                  answer,
                  other.getVersion(),
                  other.getMinFormat(),
                  other.getMaxFormat()));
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
    return !clusterId().isEmpty() && !theirs.isEmpty() && !theirs.equals(clusterId());
  }

  private String clusterId() {
    return self.getClusterId();
  }
}
