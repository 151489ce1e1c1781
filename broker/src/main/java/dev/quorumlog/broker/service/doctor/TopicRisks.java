package dev.quorumlog.broker.service.doctor;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.Finding.Kind;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.Setting;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** The risks in one topic's state, settings and placement. */
record TopicRisks(Chart chart, TopicInfo topic, List<Finding> findings) {
  private static final String UNCLEAN = "unclean.leader.election.enable";
  private static final int SAFE_COPIES = 3;
  private static final String ASK_AGAIN =
      "quorumlog cluster doctor  # their brokers are all up, so ask again in a moment";

  static List<Finding> of(Chart chart) {
    List<Finding> findings = new ArrayList<>();
    for (Setting setting : chart.settings().getSettingsList()) {
      if (setting.getName().equals(UNCLEAN) && Boolean.parseBoolean(setting.getValue())) {
        findings.add(
            Findings.of(
                Kind.UNCLEAN_ELECTION,
                "Unclean election is on by default, so an outage may discard acknowledged records.",
                "quorumlog broker config --set " + UNCLEAN + "=false"));
      }
    }
    for (TopicInfo topic : chart.metadata().getTopicsList()) {
      TopicRisks risks = new TopicRisks(chart, topic, findings);
      risks.checkState();
      risks.checkCopies();
      risks.checkRacks();
      if (!topic.getInternal()) {
        risks.checkSettings();
        risks.checkController();
      }
    }
    return findings;
  }

  private void checkState() {
    List<PartitionInfo> offline = where(partition -> !partition.hasLeader());
    if (!offline.isEmpty()) {
      String override =
          chart.status().hasController() && !topic.getInternal()
              ? Findings.onTopic(
                  "partition elect",
                  topic,
                  Integer.toString(offline.get(0).getPartition()),
                  "--unclean")
              : "quorumlog cluster recover";
      add(
          Kind.OFFLINE,
          "No leader, so no writes: " + Findings.name(topic, offline) + ".",
          areAllUp(offline)
              ? ASK_AGAIN + "; if it lasts: " + override
              : Findings.start(
                  "on the brokers that are down; if they are gone for good: " + override));
    }
    List<PartitionInfo> tooFew =
        where(
            partition ->
                partition.hasLeader()
                    && partition.getIsrCount() < Chart.minimum(topic, Chart.voters(partition)));
    if (!tooFew.isEmpty()) {
      add(
          Kind.UNDER_MINIMUM,
          "Fewer than %s replicas are in sync, so acks=all is refused: %s."
              .formatted(topic.getMinInsyncReplicas(), Findings.name(topic, tooFew)),
          areAllUp(tooFew) ? ASK_AGAIN : Findings.start("on the brokers that are down"));
    }
  }

  /** There is then no broker to start, as when the topic has just been made. */
  private boolean areAllUp(List<PartitionInfo> partitions) {
    return partitions.stream()
        .flatMap(partition -> partition.getReplicasList().stream())
        .allMatch(chart::isLive);
  }

  private void checkCopies() {
    List<PartitionInfo> single = where(partition -> partition.getReplicasCount() == 1);
    if (!single.isEmpty()) {
      add(
          Kind.SINGLE_COPY,
          "One copy only, which is lost with its disk: " + Findings.name(topic, single) + ".",
          topic.getInternal()
              ? Findings.start("on more brokers; internal topics then spread by themselves")
              : toSafeCopies());
    }
  }

  private void checkSettings() {
    if (Boolean.parseBoolean(topic.getConfigsOrDefault(UNCLEAN, "false"))) {
      add(
          Kind.UNCLEAN_ELECTION,
          "Topic "
              + topic.getName()
              + " has unclean election on, so an outage may discard acknowledged records.",
          Findings.alter(topic, "--config " + UNCLEAN + "=false"));
    }
    int copies = topic.getReplicationFactor();
    int minimum = topic.getMinInsyncReplicas();
    String fix =
        copies < SAFE_COPIES
            ? toSafeCopies()
            : Findings.alter(topic, "--config min.insync.replicas=" + (copies / 2 + 1));
    if (topic.getRequestedMinInsyncReplicas() > copies) {
      add(
          Kind.MINIMUM_OF_ALL,
          "The cluster asks for min.insync.replicas=%s, but topic %s has %s replicas and uses that, so acks=all stops with any one of them."
              .formatted(topic.getRequestedMinInsyncReplicas(), topic.getName(), copies),
          fix);
    } else if (copies > 1 && minimum == copies) {
      add(
          Kind.MINIMUM_OF_ALL,
          "Topic %s has min.insync.replicas=%s with %s replicas, so acks=all stops with any one of them."
              .formatted(topic.getName(), minimum, copies),
          fix);
    } else if (copies > 1 && minimum == 1) {
      add(
          Kind.MINIMUM_OF_ONE,
          "Topic "
              + topic.getName()
              + " has min.insync.replicas=1, so during an outage a record may be acknowledged on one disk.",
          fix);
    }
  }

  private void checkController() {
    int spareVoters = chart.status().getControllerSeats() - chart.controllerMajority();
    int spareCopies = topic.getReplicationFactor() - topic.getMinInsyncReplicas();
    List<PartitionInfo> exposed =
        where(
            partition -> {
              List<Integer> voters = Chart.voters(partition);
              long votingBrokers = voters.stream().filter(chart::isVoter).count();
              return Chart.needsController(topic, voters)
                  && Math.min(spareCopies, votingBrokers) > spareVoters;
            });
    if (!exposed.isEmpty()) {
      int majority = topic.getReplicationFactor() / 2 + 1;
      add(
          Kind.SMALL_CONTROLLER,
          "Topic %s is set to take writes with %s brokers down, but that takes the controller, which shares those brokers and outlives only %s."
              .formatted(topic.getName(), spareCopies, spareVoters),
          topic.getReplicationFactor() < SAFE_COPIES
              ? toSafeCopies()
              : Findings.alter(topic, "--config min.insync.replicas=" + majority)
                  + "  # or run dedicated controllers");
    }
  }

  private void checkRacks() {
    List<PartitionInfo> huddled =
        where(
            partition -> {
              List<String> racks =
                  partition.getReplicasList().stream().map(chart::rack).distinct().toList();
              return partition.getReplicasCount() > 1
                  && racks.size() == 1
                  && !racks.get(0).isEmpty();
            });
    if (huddled.isEmpty()) {
      return;
    }
    PartitionInfo first = huddled.get(0);
    String rack = chart.rack(first.getReplicas(0));
    String fix =
        chart.brokers().stream()
            .filter(broker -> broker.getLive() && !broker.getRack().equals(rack))
            .findFirst()
            .map(elsewhere -> swapIn(first, elsewhere.getId()))
            .orElse(Findings.start("on a new broker with another broker.rack"));
    add(
        Kind.ONE_RACK,
        "All replicas are in one rack, such as %s: %s."
            .formatted(Refusals.quote(rack), Findings.name(topic, huddled)),
        fix);
  }

  private String swapIn(PartitionInfo partition, int broker) {
    List<Integer> replicas = new ArrayList<>(partition.getReplicasList());
    replicas.set(replicas.size() - 1, broker);
    return Findings.onTopic(
        "partition reassign",
        topic,
        Integer.toString(partition.getPartition()),
        "--replicas " + Findings.commas(replicas));
  }

  private String toSafeCopies() {
    int missing = SAFE_COPIES - chart.brokers().size();
    return Findings.alter(topic, "--replication-factor 3 --config min.insync.replicas=2")
        + (missing > 0 ? "  # once there are 3 brokers" : "");
  }

  private List<PartitionInfo> where(Predicate<PartitionInfo> condition) {
    return topic.getPartitionsList().stream().filter(condition).toList();
  }

  private void add(Kind kind, String problem, String fix) {
    findings.add(Findings.of(kind, problem, fix));
  }
}
