package dev.quorumlog.admin.cluster;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Polling;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.NodeStatus;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Waits for a starting cluster. Each bootstrap server is asked for itself, since views differ. */
final class Readiness {
  private static final Duration POLL = Duration.ofMillis(100);

  /** A partition may wait for a broker that is gone, which must not hold up the rest for ever. */
  private static final Duration PARTITION_PATIENCE = Duration.ofSeconds(15);

  private Readiness() {}

  static void await(Session session) {
    ConnectionSettings connection = session.connection();
    List<Admin> servers =
        connection.bootstrapServers().stream()
            .map(address -> Admin.create(connection.withBootstrapServers(address)))
            .toList();
    try {
      Optional<String> obstacle = poll(servers, connection.timeout(), Readiness::missingNode);
      if (obstacle.isPresent()) {
        throw new CommandFailedException(
            "The cluster is not ready after %s s. %s",
            connection.timeout().toSeconds(), obstacle.get());
      }
      poll(servers, PARTITION_PATIENCE, Readiness::stuckPartitions)
          .ifPresent(session.terminal()::say);
    } finally {
      servers.forEach(Admin::close);
    }
  }

  private static Optional<String> poll(
      List<Admin> servers,
      Duration limit,
      Function<List<ClusterStatusResponse>, Optional<String>> findObstacle) {
    return Polling.until(
        () -> {
          try {
            return findObstacle.apply(servers.stream().map(Admin::clusterStatus).toList());
          } catch (QuorumlogException e) {
            if (!e.isRetriable()) {
              throw e;
            }
            return Optional.of(Problems.describe(e));
          }
        },
        Optional::isEmpty,
        POLL,
        limit);
  }

  private static Optional<String> missingNode(List<ClusterStatusResponse> views) {
    for (ClusterStatusResponse view : views) {
      if (!view.hasController()) {
        return Optional.of(
            "CONTROLLER_NOT_AVAILABLE: node "
                + view.getAnsweredBy()
                + " sees no controller. Are the nodes of controller.quorum.voters running?");
      }
      List<Integer> live =
          view.getNodesList().stream()
              .map(NodeStatus::getBroker)
              .filter(Broker::getLive)
              .map(Broker::getId)
              .toList();
      for (ClusterStatusResponse other : views) {
        if (!live.contains(other.getAnsweredBy())) {
          return Optional.of(
              "BROKER_NOT_AVAILABLE: node %s does not see node %s in the cluster."
                  .formatted(view.getAnsweredBy(), other.getAnsweredBy()));
        }
      }
    }
    return Optional.empty();
  }

  private static Optional<String> stuckPartitions(List<ClusterStatusResponse> views) {
    return views.stream().allMatch(view -> view.getUnavailable() == 0 && view.getUnderMinIsr() == 0)
        ? Optional.empty()
        : Optional.of(
            "Warning: some partitions cannot take a write. See: quorumlog topic describe --unavailable --under-min-isr");
  }
}
