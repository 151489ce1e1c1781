package dev.quorumlog.broker.core.controller;

import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.internal.AssignedReplica;
import dev.quorumlog.internal.InspectRequest;
import dev.quorumlog.internal.Inspection;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.v1.RecoverClusterResponse;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Asks the nodes that hold replicas of some groups what their logs hold. */
public record Surveyor(Services services, Calls calls) {
  private static final int INSPECT_MILLIS = 5000;

  /** Changes nothing. */
  public void look(Collection<GroupId> groups, Consumer<Map<GroupId, Survey>> then) {
    Map<GroupId, Integer> fences = new TreeMap<>();
    groups.forEach(group -> fences.put(group, 0));
    fence(fences, then);
  }

  /** Lists what {@code cluster recover} would override. It needs no controller. */
  public void preview(Consumer<RecoverClusterResponse> then) {
    Overrides overrides = new Overrides(services, any -> true);
    look(
        allGroups(),
        surveys -> {
          surveys.values().forEach(overrides::foresee);
          then.accept(overrides.toResponse());
        });
  }

  List<GroupId> allGroups() {
    return services.metadata().partitions().stream()
        .map(each -> GroupId.of(each.getGroup()))
        .toList();
  }

  /** First fences each group at its generation, unless that is 0. */
  void fence(Map<GroupId, Integer> fences, Consumer<Map<GroupId, Survey>> then) {
    ClusterMetadata metadata = services.metadata();
    Map<Integer, InspectRequest.Builder> builders = new TreeMap<>();
    fences.forEach(
        (group, generation) -> {
          for (int node : asked(group)) {
            builders
                .computeIfAbsent(node, unused -> InspectRequest.newBuilder())
                .addTargets(
                    InspectRequest.Target.newBuilder()
                        .setGroup(group.toName())
                        .setFenceGeneration(generation));
          }
        });
    Map<Integer, InspectRequest> requests = new TreeMap<>();
    builders.forEach((node, builder) -> requests.put(node, builder.build()));
    calls.gather(
        requests,
        PeerOperations.INSPECT,
        INSPECT_MILLIS,
        responses -> {
          Map<GroupId, Survey> surveys = new TreeMap<>();
          fences
              .keySet()
              .forEach(group -> surveys.put(group, new Survey(metadata, group, new ArrayList<>())));
          for (Inspection replica :
              responses.values().stream()
                  .flatMap(one -> one.getInspectionsList().stream())
                  .toList()) {
            Survey survey = surveys.get(GroupId.of(replica.getGroup()));
            if (survey != null) {
              survey.replicas().add(replica);
            }
          }
          then.accept(surveys);
        });
  }

  /** In a young cluster, a survivor's metadata may not yet list even the survivor. */
  private List<Integer> asked(GroupId group) {
    List<Integer> nodes = new ArrayList<>(holders(services.metadata(), group));
    if (group.equals(GroupId.CONTROLLER)) {
      Stream.concat(Stream.of(services.nodeId()), services.peers().all().stream().map(Peer::id))
          .filter(node -> services.metadata().node(node) == null)
          .forEach(nodes::add);
    }
    return nodes;
  }

  static List<Integer> holders(ClusterMetadata metadata, GroupId group) {
    if (group.equals(GroupId.CONTROLLER)) {
      return metadata.nodes().stream().map(node -> node.getInfo().getId()).toList();
    }
    PartitionRecord record = metadata.partition(group);
    List<Integer> brokers = new ArrayList<>();
    for (AssignedReplica assigned :
        Iterables.concat(record.getReplicasList(), record.getLeavingList())) {
      brokers.add(assigned.getBroker());
    }
    return brokers;
  }
}
