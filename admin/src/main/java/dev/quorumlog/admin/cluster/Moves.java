package dev.quorumlog.admin.cluster;

import com.google.common.util.concurrent.RateLimiter;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.Move;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.PartitionInfo;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.Collectors;
import picocli.CommandLine.Option;

/** Follows replicas that are moving, and shows how far they have come. */
public final class Moves {
  private static final Duration POLL = Duration.ofMillis(300);
  private static final double REPORTS_PER_SECOND = 0.5;
  private static final String NO_LEADER =
      "a partition with no leader cannot move. See topic describe --unavailable, and bring its"
          + " brokers back, or use partition elect --unclean, or delete its topic.";

  @Option(names = "--no-wait", description = "Start the moves and return at once.")
  private boolean noWait;

  /** Waits until a node is no longer in the cluster. False if the user chose not to wait. */
  boolean awaitGone(Session session, int id) {
    return await(
        session,
        status ->
            status.getNodesList().stream()
                .filter(node -> node.getBroker().getId() == id)
                .map(Moves::holdings)
                .findFirst());
  }

  private static String holdings(NodeStatus node) {
    String vote = node.getHasControllerSeat() ? " and a controller vote" : "";
    return "Node %s still holds %s replicas%s"
        .formatted(node.getBroker().getId(), node.getReplicas(), vote);
  }

  /** Waits until each partition has the replicas that its move names. */
  public boolean awaitArrived(Session session, List<Move> moves) {
    var targets = new HashMap<TopicPartition, List<Integer>>();
    for (Move move : moves) {
      targets.put(new TopicPartition(move.getTopic(), move.getPartition()), move.getToList());
    }
    return awaitPartitions(
        session,
        moves.stream().map(Move::getTopic).distinct().toList(),
        (topic, partition) -> {
          List<Integer> target = targets.get(new TopicPartition(topic, partition.getPartition()));
          return target == null
              || (isAtRest(partition) && partition.getReplicasList().equals(target));
        });
  }

  /** Waits until every partition of a topic has this many replicas. */
  public boolean awaitReplicaCount(Session session, String topic, int count) {
    return awaitPartitions(
        session,
        List.of(topic),
        (name, partition) -> isAtRest(partition) && partition.getReplicasCount() == count);
  }

  private boolean awaitPartitions(
      Session session, List<String> topics, BiPredicate<String, PartitionInfo> arrived) {
    var request = MetadataRequest.newBuilder().addAllTopics(topics).build();
    return await(
        session,
        status -> {
          long left =
              session.admin().metadata(request).getTopicsList().stream()
                  .flatMap(
                      topic ->
                          topic.getPartitionsList().stream()
                              .filter(partition -> !arrived.test(topic.getName(), partition)))
                  .count();
          return left == 0 ? Optional.empty() : Optional.of("Partitions still moving: " + left);
        });
  }

  private static boolean isAtRest(PartitionInfo partition) {
    return partition.getAddingReplicasCount() == 0 && partition.getRemovingReplicasCount() == 0;
  }

  private boolean await(
      Session session, Function<ClusterStatusResponse, Optional<String>> remaining) {
    if (noWait) {
      return false;
    }
    String lastState = "";
    long changedAt = System.nanoTime();
    RateLimiter reports = RateLimiter.create(REPORTS_PER_SECOND);
    while (true) {
      ClusterStatusResponse status = session.admin().clusterStatus();
      Optional<String> left = remaining.apply(status).map(text -> text + pauses(status));
      if (left.isEmpty()) {
        return true;
      }
      long bytes = status.getNodesList().stream().mapToLong(NodeStatus::getRefillBytes).sum();
      String state = left.get() + " " + bytes;
      long now = System.nanoTime();
      if (!state.equals(lastState)) {
        lastState = state;
        changedAt = now;
        if (reports.tryAcquire()) {
          String toCopy = bytes > 0 ? "; " + Table.size(bytes) + " to copy." : ".";
          session.terminal().say(left.get() + toCopy);
        }
      } else if (now - changedAt > session.timeout().toNanos()) {
        throw new CommandFailedException(
            "REQUEST_TIMED_OUT: no progress for %s s. %s. The cluster keeps trying; %s",
            session.timeout().toSeconds(),
            left.get(),
            status.getUnavailable() > 0 ? NO_LEADER : "look for a dead broker in cluster status.");
      }
      Uninterruptibles.sleepUninterruptibly(POLL);
    }
  }

  private static String pauses(ClusterStatusResponse status) {
    return status.getNodesList().stream()
        .filter(NodeStatus::getRefillPaused)
        .map(node -> "; paused until broker " + node.getBroker().getId() + " has room")
        .collect(Collectors.joining());
  }
}
