package dev.quorumlog.broker.controller;

import dev.quorumlog.broker.env.GroupId;
import dev.quorumlog.broker.metadata.BrokerLoads;
import dev.quorumlog.broker.metadata.ClusterMetadata;
import dev.quorumlog.broker.metadata.Topic;
import dev.quorumlog.broker.replica.Services;
import dev.quorumlog.broker.table.Row;
import dev.quorumlog.v1.RebalanceRequest;
import dev.quorumlog.v1.RebalanceResponse;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Plans few moves that spread each partition over racks, then even out the live brokers' replicas,
 * and then their preferred leaderships, which costs no copying.
 */
final class Rebalance {
  private static final int MAX_ROUNDS = 8;

  private final ClusterMetadata metadata;
  private final Moves moves;
  private final Placement placement;
  private final List<Integer> brokers;
  private final BrokerLoads loads;
  private final Map<GroupId, List<Integer>> plan = new LinkedHashMap<>();

  Rebalance(Services services, Moves moves) {
    this.moves = moves;
    metadata = services.metadata();
    placement = moves.placement();
    brokers = placement.brokers().stream().filter(broker -> !placement.isDown(broker)).toList();
    loads = metadata.loads().copy();
  }

  RebalanceResponse decide(RebalanceRequest request, List<Row> rows) {
    // The first round evens each topic out by itself, so that no broker gets one topic's whole
    // load.
    for (int round = 0; round < 2; round++) {
      for (Topic topic : metadata.topics()) {
        BrokerLoads inTopic = new BrokerLoads();
        topic
            .groups()
            .forEach(group -> inTopic.add(plan.computeIfAbsent(group, moves::brokersOf), 1));
        for (GroupId group : topic.groups()) {
          spreadReplicas(group, inTopic, round == 0 ? inTopic : loads);
        }
      }
    }
    boolean changed = true;
    for (int round = 0; changed && round < MAX_ROUNDS; round++) {
      changed = false;
      for (GroupId group : plan.keySet()) {
        changed |= spreadLeaders(group);
      }
    }
    RebalanceResponse.Builder response = RebalanceResponse.newBuilder();
    plan.forEach(
        (group, assignment) -> {
          if (!assignment.equals(moves.brokersOf(group))) {
            response.addMoves(moves.move(group, assignment, rows));
          }
        });
    if (request.getDryRun()) {
      rows.clear();
    }
    return response.build();
  }

  private void spreadReplicas(GroupId group, BrokerLoads inTopic, BrokerLoads toEven) {
    List<Integer> assignment = plan.getOrDefault(group, List.of());
    List<Integer> fullestFirst =
        assignment.stream()
            .filter(brokers::contains)
            .sorted(Comparator.comparing(toEven::replicas).reversed())
            .toList();
    for (int from : fullestFirst) {
      List<Integer> current = assignment;
      List<Integer> rest = current.stream().filter(broker -> broker != from).toList();
      int to =
          brokers.stream()
              .filter(broker -> !current.contains(broker))
              .min(
                  Comparator.comparing((Integer broker) -> placement.sharingRack(broker, rest))
                      .thenComparing(toEven::replicas)
                      .thenComparing(loads::replicas))
              .orElse(from);
      long racksGained = placement.sharingRack(from, rest) - placement.sharingRack(to, rest);
      if (racksGained > 0
          || (racksGained == 0 && toEven.replicas(from) - toEven.replicas(to) > 1)) {
        assignment = current.stream().map(broker -> broker == from ? to : broker).toList();
        Moves.recount(current, assignment, inTopic, loads);
        plan.put(group, assignment);
      }
    }
  }

  private boolean spreadLeaders(GroupId group) {
    List<Integer> assignment = plan.getOrDefault(group, List.of());
    int leader = assignment.get(0);
    int lightest =
        assignment.stream()
            .filter(brokers::contains)
            .min(Comparator.comparing(loads::leaders))
            .orElse(leader);
    if (loads.leaders(leader) - loads.leaders(lightest) <= 1) {
      return false;
    }
    List<Integer> next = new ArrayList<>(assignment);
    Collections.swap(next, 0, next.indexOf(lightest));
    Moves.recount(assignment, next, loads);
    plan.put(group, next);
    return true;
  }
}
