package dev.quorumlog.broker.service.doctor;

import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.v1.CertificateStatus;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.Finding.Kind;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The risks that lie with the controller, or with one node. */
final class NodeRisks {
  private static final int SAFE_VOTERS = 3;

  /** A tenth of a large volume is still a lot. */
  private static final long AMPLE_BYTES = 10L << 30;

  /** Authorities that renew by themselves mostly do so with a month to go. */
  private static final Duration NEAR_END = Duration.ofDays(21);

  private NodeRisks() {}

  static List<Finding> of(Chart chart) {
    List<Finding> findings = new ArrayList<>();
    checkController(chart, findings);
    Multiset<Integer> behind = behind(chart);
    for (NodeStatus node : chart.status().getNodesList()) {
      int id = node.getBroker().getId();
      if (!node.getBroker().getLive()) {
        findings.add(
            Findings.of(
                Kind.NODE_DOWN,
                "Node %s is down, with %s replicas%s."
                    .formatted(
                        id,
                        node.getReplicas(),
                        node.getHasControllerSeat() ? " and a controller vote" : ""),
                Findings.start(
                    "on node %s; if it is gone for good: quorumlog broker decommission %s"
                        .formatted(id, id))));
        continue;
      }
      checkDisk(node, findings);
      checkCertificates(node, findings);
      if (behind.contains(id)) {
        findings.add(
            Findings.of(
                Kind.LAGGING,
                "Broker %s is out of sync on %s partitions, with %s to copy."
                    .formatted(id, behind.count(id), size(node.getRefillBytes())),
                "quorumlog cluster status  # wait while the refill shrinks; if it does not: quorumlog broker decommission "
                    + id));
      }
    }
    return findings;
  }

  private static void checkController(Chart chart, List<Finding> findings) {
    int voters = chart.status().getControllerSeats();
    if (!chart.status().hasController()) {
      findings.add(
          Findings.of(
              Kind.NO_CONTROLLER,
              "The controller has no leader: %s of its %s voters are up, and it needs %s. Topics and settings cannot change."
                  .formatted(chart.liveVoters(), voters, chart.controllerMajority()),
              Findings.start(
                  "on the nodes that are down; if they are gone for good: quorumlog cluster recover")));
    } else if (voters < SAFE_VOTERS) {
      findings.add(
          Findings.of(
              Kind.SMALL_CONTROLLER,
              "The controller has %s of %s voters, so it stops with any one of them."
                  .formatted(voters, SAFE_VOTERS),
              Findings.start(
                  "on " + (SAFE_VOTERS - voters) + " more nodes with the controller role")));
    }
  }

  private static void checkDisk(NodeStatus node, List<Finding> findings) {
    long lowBytes =
        Math.max(
            2 * node.getDiskReserveBytes(), Math.min(node.getDiskTotalBytes() / 10, AMPLE_BYTES));
    if (node.getDiskFull()
        || (node.getDiskTotalBytes() > 0 && node.getDiskFreeBytes() < lowBytes)) {
      findings.add(
          Findings.of(
              node.getDiskFull() ? Kind.DISK_FULL : Kind.DISK_FILLING,
              "Node %s has %s free of %s. Records %s refused below its disk.reserve.bytes, %s."
                  .formatted(
                      node.getBroker().getId(),
                      size(node.getDiskFreeBytes()),
                      size(node.getDiskTotalBytes()),
                      node.getDiskFull() ? "are" : "will be",
                      size(node.getDiskReserveBytes())),
              "quorumlog topic alter TOPIC --config retention.bytes=BYTES  # or delete a topic, or enlarge the volume"));
    }
  }

  /** Listeners mostly share their files, and then one finding speaks for all. */
  private static void checkCertificates(NodeStatus node, List<Finding> findings) {
    int id = node.getBroker().getId();
    Set<Finding> distinct = new LinkedHashSet<>();
    for (CertificateStatus certificate : node.getCertificatesList()) {
      if (certificate.getRemainingMs() < NEAR_END.toMillis()) {
        distinct.add(
            Findings.of(
                Kind.CERTIFICATE_ENDING,
                "Node %s depends on the certificate of %s, which %s at %s. No connection can be made after that."
                    .formatted(
                        id,
                        Refusals.quote(certificate.getSubject()),
                        certificate.getRemainingMs() < 0 ? "ended" : "ends",
                        Instant.ofEpochMilli(certificate.getExpiresMs())),
                "cp NEW_STORE OLD_STORE  # on node %s, which reads it within seconds"
                    .formatted(id)));
      }
      if (!certificate.getReloadFailure().isEmpty()) {
        distinct.add(
            Findings.of(
                Kind.UNUSABLE_KEYS,
                "Node %s goes on with its old keys, and could not start again. %s"
                    .formatted(id, certificate.getReloadFailure()),
                "quorumlog broker run --config FILE --check  # on node %s, and mend the store that it names"
                    .formatted(id)));
      }
    }
    findings.addAll(distinct);
  }

  /** A replica that a move is still filling is no copy yet, and is not missed. */
  private static Multiset<Integer> behind(Chart chart) {
    Multiset<Integer> behind = TreeMultiset.create();
    for (TopicInfo topic : chart.metadata().getTopicsList()) {
      for (PartitionInfo partition : topic.getPartitionsList()) {
        if (partition.hasLeader()) {
          List<Integer> staying =
              Chart.without(Chart.voters(partition), partition.getRemovingReplicasList());
          behind.addAll(Chart.without(staying, partition.getIsrList()));
        }
      }
    }
    return behind;
  }

  private static String size(long bytes) {
    return bytes < 10 << 20 ? bytes + " bytes" : (bytes >> 20) + " MiB";
  }
}
