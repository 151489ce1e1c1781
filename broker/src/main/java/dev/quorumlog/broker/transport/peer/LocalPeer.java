package dev.quorumlog.broker.transport.peer;

import dev.quorumlog.internal.Opening;
import java.util.function.Supplier;

/**
 * This node, as its links name it.
 *
 * @param runId made at random for each start
 * @param clusterId gives an empty id until the node has joined a cluster
 */
public record LocalPeer(int nodeId, long runId, Supplier<String> clusterId) {
  Opening openingTo(int node) {
    return Opening.newBuilder()
        .setFromNode(nodeId)
        .setToNode(node)
        .setRunId(runId)
        .setClusterId(clusterId.get())
        .build();
  }

  /** Whether a node of that cluster is a stranger. One that has joined none is not. */
  boolean isForeign(String otherClusterId) {
    String own = clusterId.get();
    return !own.isEmpty() && !otherClusterId.isEmpty() && !own.equals(otherClusterId);
  }
}
