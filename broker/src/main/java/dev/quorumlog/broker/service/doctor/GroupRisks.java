package dev.quorumlog.broker.service.doctor;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.GroupSummary;
import java.util.List;

/** Groups that cannot finish a rebalance. */
final class GroupRisks {
  private static final int STALLED_MILLIS = 30_000;

  private GroupRisks() {}

  static List<Finding> of(List<GroupSummary> groups) {
    return groups.stream()
        .filter(group -> group.getHeldUpMs() >= STALLED_MILLIS)
        .map(
            group ->
                Findings.of(
                    Finding.Kind.STALLED_REBALANCE,
                    "Member %s of group %s, on %s, was asked for partitions %d s ago and has not given them up."
                        .formatted(
                            quote(group.getHeldUpBy().getMemberId()),
                            quote(group.getGroup()),
                            group.getHeldUpBy().getClientHost(),
                            group.getHeldUpMs() / 1000),
                    "quorumlog group describe GROUP  # then restart that member, which is not polling"))
        .toList();
  }
}
