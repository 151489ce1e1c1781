package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.BrokerLoads;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.v1.RebalanceRequest;
import dev.quorumlog.v1.RebalanceResponse;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Plans few moves that spread each partition over racks, then even out the live brokers' replicas,
 * and then their preferred leaderships, which costs no copying.
 */
final class Rebalance {
  private static final int MAX_ROUNDS = 8;

  /** A topic, and the loads of its own partitions as they are planned. */
  private record Spread(Topic topic, BrokerLoads own) {}

  private final ClusterMetadata metadata;
  private final Moves moves;
  private final Placement placement;
  private final List<Integer> brokers;
  private final BrokerLoads loads;
  private final Map<GroupId, List<Integer>> plan = new LinkedHashMap<>();

  Rebalance(Moves moves) {
    this.moves = moves;
    metadata = moves.metadata();
    placement = moves.placement();
    brokers = metadata.brokers().stream().filter(broker -> !placement.isDown(broker)).toList();
    loads = metadata.loads().copy();
  }

  Plan<RebalanceResponse> decide(RebalanceRequest request, List<Row> rows) {
    List<Spread> topics =
        metadata.topics().stream().map(topic -> new Spread(topic, new BrokerLoads())).toList();
    RebalanceResponse.Builder response = RebalanceResponse.newBuilder();
    // Each topic is first evened out by itself, so that no broker gets one topic's whole load.
    List<Consumer<Spread>> passes =
        List.of(
            this::load,
            one -> repeat(one.topic(), group -> spreadReplicas(group, one.own(), one.own())),
            one -> repeat(one.topic(), group -> spreadReplicas(group, one.own(), loads)),
            one -> repeat(one.topic(), group -> spreadLeaders(group, one.own(), one.own())),
            one -> repeat(one.topic(), group -> spreadLeaders(group, one.own(), loads)),
            one -> addMoves(one.topic(), response, rows));
    return new Plan<>(
        passes.stream().flatMap(pass -> Plan.stepsFor(topics, pass).stream()).toList(),
        () -> {
          if (request.getDryRun()) {
            rows.clear();
          }
          return response.build();
        });
  }

  private void load(Spread spread) {
    for (GroupId group : spread.topic().groups()) {
      List<Integer> assignment = moves.brokersOf(group);
      spread.own().add(assignment, 1);
      plan.put(group, assignment);
    }
  }

  private void addMoves(Topic topic, RebalanceResponse.Builder response, List<Row> rows) {
    for (GroupId group : topic.groups()) {
      List<Integer> assignment = plan.getOrDefault(group, List.of());
      if (!assignment.equals(moves.brokersOf(group))) {
        response.addMoves(moves.move(group, assignment, rows));
      }
    }
  }

  private static void repeat(Topic topic, Predicate<GroupId> improve) {
    boolean changed = true;
    for (int round = 0; changed && round < MAX_ROUNDS; round++) {
      changed = false;
      for (GroupId group : topic.groups()) {
        changed |= improve.test(group);
      }
    }
  }

  private boolean spreadReplicas(GroupId group, BrokerLoads inTopic, BrokerLoads toEven) {
    List<Integer> assignment = plan.getOrDefault(group, List.of());
    List<Integer> fullestFirst =
        assignment.stream()
            .filter(brokers::contains)
            .sorted(Comparator.comparing(toEven::replicas).reversed())
            .toList();
    for (int from : fullestFirst) {
      List<Integer> rest = assignment.stream().filter(broker -> broker != from).toList();
      if (placement.sharingRack(from, rest) == 0 && !hasLighter(from, toEven)) {
        continue;
      }
      int to =
          brokers.stream()
              .filter(broker -> !assignment.contains(broker))
              .min(
                  Comparator.comparing((Integer broker) -> placement.sharingRack(broker, rest))
                      .thenComparing(toEven::replicas)
                      .thenComparing(loads::replicas))
              .orElse(from);
      long racksGained = placement.sharingRack(from, rest) - placement.sharingRack(to, rest);
      boolean evener =
          toEven.replicas(from) - toEven.replicas(to) > 1
              && inTopic.replicas(from) > inTopic.replicas(to);
      if (racksGained > 0 || (racksGained == 0 && evener)) {
        change(
            group,
            assignment.stream().map(broker -> broker == from ? to : broker).toList(),
            inTopic);
        return true;
      }
    }
    return false;
  }

  /** Spares the search for a better broker where there can be none, as for most of many topics. */
  private boolean hasLighter(int broker, BrokerLoads toEven) {
    int most = toEven.replicas(broker) - 2;
    return most >= 0 && brokers.stream().anyMatch(other -> toEven.replicas(other) <= most);
  }

  private boolean spreadLeaders(GroupId group, BrokerLoads inTopic, BrokerLoads toEven) {
    List<Integer> assignment = plan.getOrDefault(group, List.of());
    int leader = assignment.get(0);
    int lightest =
        assignment.stream()
            .filter(
                broker ->
                    brokers.contains(broker) && inTopic.leaders(broker) < inTopic.leaders(leader))
            .min(Comparator.comparing(toEven::leaders).thenComparing(loads::leaders))
            .orElse(leader);
    if (toEven.leaders(leader) - toEven.leaders(lightest) <= 1) {
      return false;
    }
    List<Integer> next = new ArrayList<>(assignment);
    Collections.swap(next, 0, next.indexOf(lightest));
    change(group, next, inTopic);
    return true;
  }

  private void change(GroupId group, List<Integer> next, BrokerLoads inTopic) {
    Moves.recount(plan.getOrDefault(group, List.of()), next, inTopic, loads);
    plan.put(group, next);
  }
}
