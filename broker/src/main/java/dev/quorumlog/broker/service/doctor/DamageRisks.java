package dev.quorumlog.broker.service.doctor;

import dev.quorumlog.v1.DamagedRange;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.Finding.Kind;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.ScrubStatus;
import dev.quorumlog.v1.TopicInfo;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The risks that nodes' scrubbers and repairs show. */
final class DamageRisks {
  /** One bad byte can happen to any disk. This many are a pattern. */
  private static final int FAILING_DISK_FAULTS = 10;

  private static final Duration OVERDUE = Duration.ofDays(7);
  private static final String SET_RATE =
      "quorumlog broker config --set scrub.bytes.per.second=BYTES";

  private DamageRisks() {}

  static List<Finding> of(Chart chart) {
    List<Finding> findings = new ArrayList<>(holes(chart));
    for (NodeStatus node : chart.status().getNodesList()) {
      if (node.hasScrub()) {
        checkDamage(node.getBroker().getId(), node.getScrub(), findings);
        checkPasses(node.getBroker().getId(), node.getScrub(), findings);
      }
    }
    return findings;
  }

  /** Every replica reports the same hole. */
  private static List<Finding> holes(Chart chart) {
    return chart.status().getNodesList().stream()
        .flatMap(node -> node.getScrub().getHolesList().stream())
        .distinct()
        .map(DamageRisks::describe)
        .toList();
  }

  private static Finding describe(DamagedRange hole) {
    String what =
        "Offsets %s-%s of %s-%s are damaged"
            .formatted(
                hole.getFirstOffset(), hole.getLastOffset(), hole.getTopic(), hole.getPartition());
    if (hole.getState() == DamagedRange.State.WAITING) {
      String brokers = Findings.commas(hole.getAwaitedBrokersList());
      return Findings.of(
          Kind.UNREPAIRED_DAMAGE,
          what + ". Only these brokers may still have a good copy: " + brokers + ".",
          Findings.start("on " + brokers));
    }
    return Findings.of(
        Kind.UNREPAIRED_DAMAGE,
        what + ", and no good copy is left. Consumers stop there.",
        Findings.onTopic(
            "partition skip-damaged",
            TopicInfo.newBuilder().setName(hole.getTopic()).build(),
            Integer.toString(hole.getPartition()),
            "--dry-run"));
  }

  private static void checkDamage(int id, ScrubStatus scrub, List<Finding> findings) {
    long inReplicas = scrub.getUnrepairedEntries() - scrub.getQuarantinedEntries();
    if (inReplicas > 0 && scrub.getHolesCount() == 0) {
      findings.add(
          Findings.of(
              Kind.UNREPAIRED_DAMAGE,
              "Node %s has %s damaged entries that no other replica has repaired yet."
                  .formatted(id, inReplicas),
              Findings.start("on the nodes that are down, which may hold a good copy")));
    }
    if (scrub.getQuarantinedEntries() > 0) {
      findings.add(
          Findings.of(
              Kind.UNREPAIRED_DAMAGE,
              "Node %s has %s damaged entries among the records that unclean elections discarded. Its log names them."
                  .formatted(id, scrub.getQuarantinedEntries()),
              "quorumlog partition losses TOPIC PARTITION --export FILE  # saves what can be read"));
    }
    if (scrub.getUnreadable() > 0
        || scrub.getFoundEntries() + scrub.getFileRepairs() >= FAILING_DISK_FAULTS) {
      findings.add(
          Findings.of(
              Kind.FAILING_DISK,
              "Since node %s started, it has found %s damaged entries and mended %s files. Its scrubber cannot read %s logs or files."
                  .formatted(
                      id, scrub.getFoundEntries(), scrub.getFileRepairs(), scrub.getUnreadable()),
              "quorumlog broker decommission " + id + "  # and replace its disk"));
    }
  }

  private static void checkPasses(int id, ScrubStatus scrub, List<Finding> findings) {
    long rate = scrub.getBytesPerSecond();
    Duration age = Duration.ofMillis(scrub.getLastPassAgeMs());
    Duration length =
        Duration.ofSeconds(
            (scrub.getCheckedBytes() + scrub.getRemainingBytes()) / Math.max(1, rate));
    if (rate == 0) {
      findings.add(overdue("The scrubber of node %s is switched off.".formatted(id), SET_RATE));
    } else if (length.compareTo(OVERDUE) > 0) {
      findings.add(
          overdue(
              "At %s bytes a second, a scrub of node %s takes %s days."
                  .formatted(rate, id, length.toDays()),
              SET_RATE));
    } else if (age.compareTo(OVERDUE) > 0) {
      findings.add(
          overdue(
              "The last whole scrub of node %s ended %s days ago.".formatted(id, age.toDays()),
              "quorumlog cluster scrub --brokers " + id));
    }
  }

  private static Finding overdue(String problem, String fix) {
    return Findings.of(
        Kind.SCRUB_OVERDUE, problem + " Damage may spread to every copy unseen.", fix);
  }
}
