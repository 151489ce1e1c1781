package dev.quorumlog.broker.core.controller;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.internal.InspectRequest;
import dev.quorumlog.internal.Inspection;
import dev.quorumlog.v1.RecoverClusterResponse;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Asks the nodes that hold replicas of some groups what their logs hold. */
public record Surveyor(Services services, Calls calls) {
  private static final int INSPECT_MILLIS = 5000;

  /** Changes nothing. */
  public void look(Collection<GroupId> groups, Consumer<Map<GroupId, Survey>> then) {
    fence(Maps.toMap(new TreeSet<>(groups), group -> 0), then);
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
    calls.gather(
        Maps.transformValues(builders, InspectRequest.Builder::build),
        PeerOperations.INSPECT,
        INSPECT_MILLIS,
        responses -> {
          ListMultimap<GroupId, Inspection> found =
              Multimaps.index(
                  responses.values().stream()
                      .flatMap(one -> one.getInspectionsList().stream())
                      .toList(),
                  replica -> GroupId.of(replica.getGroup()));
          then.accept(
              Maps.toMap(fences.keySet(), group -> new Survey(metadata, group, found.get(group))));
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
    return group.equals(GroupId.CONTROLLER)
        ? metadata.nodeIds()
        : Names.holders(metadata.partition(group));
  }
}
