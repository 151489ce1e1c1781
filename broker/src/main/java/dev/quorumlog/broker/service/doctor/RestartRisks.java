package dev.quorumlog.broker.service.doctor;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.List;

/** What would stop while one node is away: the controller, or acks=all on a partition it holds. */
final class RestartRisks {
  private static final String WAIT =
      "quorumlog cluster doctor  # bring every other node up and in sync, then ask again";

  private RestartRisks() {}

  static List<Finding> of(Chart chart, int id) {
    if (chart.status().hasController() && chart.metadata().getPossiblyStale()) {
      return List.of(
          unsafe(
              "Node "
                  + chart.status().getAnsweredBy()
                  + ", which was asked, is still catching up and cannot tell.",
              WAIT));
    }
    if (!chart.node(id).hasBroker()) {
      throw new RefusedException(
          ErrorCode.BROKER_ID_NOT_REGISTERED, "There is no node " + id + " in this cluster.");
    }
    if (!chart.isLive(id)) {
      return chart.status().hasController()
          ? List.of()
          : List.of(
              unsafe(
                  "Node %s, which was asked, sees neither node %s nor a controller. It may be the one that is cut off."
                      .formatted(chart.status().getAnsweredBy(), id),
                  WAIT));
    }
    List<Finding> findings = new ArrayList<>();
    int votersLeft = chart.liveVoters() - (chart.isVoter(id) ? 1 : 0);
    boolean hasController = votersLeft >= chart.controllerMajority();
    if (chart.isVoter(id) && !hasController) {
      int voters = chart.status().getControllerSeats();
      findings.add(
          unsafe(
              "Without node %s, %s of the controller's %s voters are up, and it needs %s."
                  .formatted(id, votersLeft, voters, chart.controllerMajority()),
              voters < 3
                  ? Findings.start("on more nodes with the controller role, until there are 3")
                  : WAIT));
    }
    for (TopicInfo topic : chart.metadata().getTopicsList()) {
      List<PartitionInfo> stopped =
          topic.getPartitionsList().stream()
              .filter(partition -> wouldStop(topic, partition, id, hasController))
              .toList();
      if (!stopped.isEmpty()) {
        findings.add(
            unsafe(
                "Without node %s, acks=all is refused on %s (%s replicas, min.insync.replicas=%s)."
                    .formatted(
                        id,
                        Findings.name(topic, stopped),
                        topic.getReplicationFactor(),
                        topic.getMinInsyncReplicas()),
                fix(topic, stopped.get(0))));
      }
    }
    return findings;
  }

  private static boolean wouldStop(
      TopicInfo topic, PartitionInfo partition, int id, boolean hasController) {
    if (!partition.getReplicasList().contains(id)) {
      return false;
    }
    List<List<Integer>> quorums = new ArrayList<>(List.of(Chart.voters(partition)));
    // Once a move's new replicas are in sync, both the old and the new set must agree.
    if (partition.getIsrList().containsAll(partition.getAddingReplicasList())) {
      quorums.add(Chart.without(partition.getReplicasList(), partition.getRemovingReplicasList()));
    }
    for (List<Integer> voters : quorums) {
      long left =
          voters.stream()
              .filter(voter -> voter != id && partition.getIsrList().contains(voter))
              .count();
      if (voters.contains(id)
          && (left < Chart.minimum(topic, voters)
              || (Chart.needsController(topic, voters) && !hasController))) {
        return true;
      }
    }
    return false;
  }

  private static String fix(TopicInfo topic, PartitionInfo partition) {
    int copies = Chart.voters(partition).size();
    if (topic.getMinInsyncReplicas() < copies) {
      return WAIT;
    }
    if (topic.getInternal()) {
      return Findings.start("on more brokers, until there are 3");
    }
    return Findings.alter(
        topic,
        copies < 3
            ? "--replication-factor 3 --config min.insync.replicas=2"
            : "--config min.insync.replicas=" + (copies - 1));
  }

  private static Finding unsafe(String problem, String fix) {
    return Findings.of(Finding.Kind.UNSAFE_RESTART, problem, fix);
  }
}
