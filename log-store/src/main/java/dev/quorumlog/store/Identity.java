package dev.quorumlog.store;

/**
 * Whose store this is.
 *
 * @param clusterId empty until the node has founded or joined a cluster
 * @param incarnation made at random when the store was created; positive
 */
public record Identity(String clusterId, int brokerId, long incarnation) {}
