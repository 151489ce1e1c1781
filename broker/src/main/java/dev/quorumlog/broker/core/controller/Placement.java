package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.cluster.Peers;
import dev.quorumlog.broker.core.metadata.BrokerLoads;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.TreeSet;

/**
 * Chooses brokers for replicas: live ones first, in different racks, and evenly, within the topic
 * and then across the cluster.
 */
record Placement(ClusterMetadata metadata, Peers peers) {
  static final int MAX_REPLICAS = 7;

  /** What speaks against a broker, the weightiest first. It is worked out once for each choice. */
  @FunctionalInterface
  private interface Cost {
    int[] of(int broker, int placeInList);
  }

  /** Assigns new partitions, and counts them into both loads. */
  List<List<Integer>> place(
      int partitions, int replicas, BrokerLoads inTopic, BrokerLoads inCluster) {
    List<Integer> brokers = metadata.brokers();
    List<List<Integer>> all = new ArrayList<>();
    for (int i = 0; i < partitions; i++) {
      int leader =
          least(
              brokers,
              List.of(),
              (broker, place) ->
                  new int[] {
                    isDown(broker) ? 1 : 0,
                    inTopic.leaders(broker),
                    inTopic.replicas(broker),
                    inCluster.leaders(broker),
                    inCluster.replicas(broker)
                  });
      all.add(List.of(leader));
      Moves.recount(List.of(), List.of(leader), inTopic, inCluster);
    }
    // All leaders are counted first, so that followers do not take the room that they need.
    for (int i = 0; i < partitions; i++) {
      List<Integer> assignment =
          fill(all.get(i), replicas, i / brokers.size(), brokers, inTopic, inCluster);
      Moves.recount(all.get(i), assignment, inTopic, inCluster);
      all.set(i, assignment);
    }
    return all;
  }

  /** Adds brokers to an assignment until it has that many. {@code round} shifts how ties fall. */
  List<Integer> fill(
      List<Integer> start,
      int replicas,
      int round,
      List<Integer> brokers,
      BrokerLoads inTopic,
      BrokerLoads inCluster) {
    List<Integer> assignment = new ArrayList<>(start);
    // Ties go round the brokers from a point that shifts, so that a dead leader's partitions
    // scatter.
    int origin =
        start.isEmpty()
            ? 0
            : brokers.indexOf(start.get(0))
                + 1
                + (inCluster.leaders(start.get(0)) + round) % Math.max(1, brokers.size() - 1);
    while (assignment.size() < replicas) {
      List<String> racks =
          assignment.stream().map(this::rack).filter(rack -> !rack.isEmpty()).toList();
      assignment.add(
          least(
              brokers,
              assignment,
              (broker, place) ->
                  new int[] {
                    isDown(broker) ? 1 : 0,
                    racks.isEmpty() ? 0 : Collections.frequency(racks, rack(broker)),
                    inTopic.replicas(broker),
                    inCluster.replicas(broker),
                    Math.floorMod(place - origin, brokers.size())
                  }));
    }
    return assignment;
  }

  /** The first broker of the lowest cost that is not yet taken. */
  private static int least(List<Integer> brokers, List<Integer> taken, Cost cost) {
    int best = -1;
    int[] lowest = {Integer.MAX_VALUE};
    for (int place = 0; place < brokers.size(); place++) {
      if (!taken.contains(brokers.get(place))) {
        int[] costs = cost.of(brokers.get(place), place);
        if (Arrays.compare(costs, lowest) < 0) {
          best = place;
          lowest = costs;
        }
      }
    }
    return brokers.get(best);
  }

  /**
   * Drops replicas until that many are left: first the dead, then those that double up in a rack.
   */
  List<Integer> shrink(List<Integer> start, int replicas, BrokerLoads inCluster) {
    List<Integer> assignment = new ArrayList<>(start);
    while (assignment.size() > replicas) {
      assignment.remove(
          assignment.stream()
              .max(
                  Comparator.comparing(this::isDown)
                      .thenComparing(broker -> assignment.indexOf(broker) > 0)
                      .thenComparing(broker -> sharingRack(broker, assignment))
                      .thenComparing(inCluster::replicas))
              .orElseThrow());
    }
    return assignment;
  }

  /** How many of the others are in that broker's rack. */
  long sharingRack(int broker, List<Integer> others) {
    String rack = rack(broker);
    return rack.isEmpty()
        ? 0
        : others.stream().filter(other -> other != broker && rack(other).equals(rack)).count();
  }

  boolean isDown(Integer broker) {
    return !peers.isLive(broker);
  }

  void checkReplicationFactor(int replicas) {
    int brokers = metadata.brokers().size();
    if (replicas < 1 || replicas > MAX_REPLICAS || replicas > brokers) {
      throw new RefusedException(
          ErrorCode.INVALID_REPLICATION_FACTOR,
          replicas > brokers
              ? "Replication factor %s is more than the cluster's %s broker%s."
                  .formatted(replicas, brokers, brokers == 1 ? "" : "s")
              : "Replication factor %s is not between 1 and %s.".formatted(replicas, MAX_REPLICAS));
    }
  }

  /** Refuses a list of brokers that an operator gave, unless a partition can live on it. */
  void checkAssignment(List<Integer> assignment) {
    List<Integer> brokers = metadata.brokers();
    String problem = null;
    if (assignment.isEmpty() || assignment.size() > MAX_REPLICAS) {
      problem = "must name between 1 and " + MAX_REPLICAS + " brokers";
    } else if (new TreeSet<>(assignment).size() < assignment.size()) {
      problem = "names a broker twice";
    } else if (!brokers.containsAll(assignment)) {
      problem = "names a broker that cannot take replicas; those that can are " + brokers;
    }
    if (problem != null) {
      List<Integer> shown = assignment.subList(0, Math.min(assignment.size(), MAX_REPLICAS + 1));
      throw new RefusedException(
          ErrorCode.INVALID_REPLICA_ASSIGNMENT, "The assignment " + shown + " " + problem + ".");
    }
  }

  private String rack(int broker) {
    NodeRecord node = metadata.node(broker);
    return node == null ? "" : node.getInfo().getRack();
  }
}
