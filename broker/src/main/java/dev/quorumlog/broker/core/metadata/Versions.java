package dev.quorumlog.broker.core.metadata;

import dev.quorumlog.internal.ClusterRecord;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.internal.NodeRecord;
import java.util.List;

/**
 * The peer protocols, and the formats of replicated entries and rows, that a node can work with. A
 * release may use one only once the cluster's record has reached it.
 */
public record Versions(int minProtocol, int maxProtocol, int minFormat, int maxFormat) {
  public static final Versions OF_THIS_RELEASE = new Versions(1, 1, 1, 2);

  public static Versions of(Heartbeat heartbeat) {
    return new Versions(
        heartbeat.getMinProtocol(),
        heartbeat.getMaxProtocol(),
        heartbeat.getMinFormat(),
        heartbeat.getMaxFormat());
  }

  /** Raises the cluster's versions to the newest that every node knows, live or not. */
  public static ClusterRecord agree(ClusterRecord cluster, List<NodeRecord> nodes) {
    int protocol = nodes.stream().mapToInt(node -> node.getInfo().getMaxProtocol()).min().orElse(0);
    int format = nodes.stream().mapToInt(node -> node.getInfo().getMaxFormat()).min().orElse(0);
    return cluster.toBuilder()
        .setProtocol(Math.max(cluster.getProtocol(), protocol))
        .setFormat(Math.max(cluster.getFormat(), format))
        .build();
  }

  /** Without what a cluster has left behind: its logs may already hold the newer format. */
  public Versions within(ClusterRecord cluster) {
    return new Versions(
        Math.max(minProtocol, cluster.getProtocol()),
        maxProtocol,
        Math.max(minFormat, cluster.getFormat()),
        maxFormat);
  }

  /** Whether the two share a protocol and a format. */
  public boolean meets(Versions other) {
    return Math.max(minProtocol, other.minProtocol) <= Math.min(maxProtocol, other.maxProtocol)
        && Math.max(minFormat, other.minFormat) <= Math.min(maxFormat, other.maxFormat);
  }

  @Override
  public String toString() {
    return "protocols %s to %s and formats %s to %s"
        .formatted(minProtocol, maxProtocol, minFormat, maxFormat);
  }
}
