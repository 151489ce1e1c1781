package dev.quorumlog.it.kit;

import java.util.LinkedHashMap;
import java.util.Map;

/** What a cluster is made of. Begin with {@link Cluster#brokers}. */
public final class ClusterSpec {
  final int brokers;
  final Map<String, String> settings = new LinkedHashMap<>();
  int controllers;
  boolean init = true;
  boolean proxied;
  boolean onMachines;
  int heapMegabytes = 256;

  ClusterSpec(int brokers) {
    this.brokers = brokers;
    // Far above the default, so that a busy build machine is not mistaken for a dead node.
    set("peer.timeout.ms", 4000);
    set("store.memory.bytes", 64 << 20);
  }

  /** Adds nodes 101 and up, and takes the controller role from the brokers. */
  public ClusterSpec dedicatedControllers(int count) {
    controllers = count;
    return this;
  }

  /** Leaves out {@link Cluster#init}, as for a release that founds a cluster unasked. */
  public ClusterSpec withoutInit() {
    init = false;
    return this;
  }

  /** Puts a setting in every node's file. */
  public ClusterSpec set(String key, Object value) {
    settings.put(key, value.toString());
    return this;
  }

  /** Goes back to the product's default. */
  public ClusterSpec unset(String key) {
    settings.remove(key);
    return this;
  }

  public ClusterSpec heapMegabytes(int size) {
    heapMegabytes = size;
    return this;
  }

  /** Enables {@link Cluster#links}. See {@link NeedsMachine}. */
  public ClusterSpec proxied() {
    proxied = true;
    return this;
  }

  /** Enables {@link Node#machine} and {@link Cluster#losePower}. See {@link NeedsMachine}. */
  public ClusterSpec onMachines() {
    onMachines = true;
    return this;
  }

  /** Makes the nodes without starting them. */
  public Cluster create(String name) {
    return new Cluster(this, name);
  }
}
