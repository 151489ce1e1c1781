package dev.quorumlog.broker.core.metadata;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.QuarantineRecord;
import java.util.ArrayList;
import java.util.List;

/** Finds the quarantined records that would leave the cluster with a node. */
public final class StrandedLots {
  /** The replicated format from which they move to another broker. */
  public static final int FORMAT = 2;

  private StrandedLots() {}

  /** The lots on the node's disk of which no broker that stays has a copy. */
  public static List<QuarantineRecord> on(ClusterMetadata metadata, NodeInfo node) {
    List<QuarantineRecord> stranded = new ArrayList<>();
    for (PartitionRecord partition : metadata.partitions()) {
      List<QuarantineRecord> lots = new ArrayList<>();
      metadata
          .losses(GroupId.of(partition.getGroup()))
          .forEach(loss -> lots.addAll(loss.getQuarantinesList()));
      for (QuarantineRecord lot : lots) {
        if (isOn(lot, node)
            && lot.getKeptEndOffset() > lot.getFirstOffset()
            && lots.stream()
                .noneMatch(
                    other -> !isOn(other, node) && stays(metadata, other) && covers(other, lot))) {
          stranded.add(lot);
        }
      }
    }
    return stranded;
  }

  /**
   * Whether one lot has every record that another has. A damaged one stands only for itself and for
   * the lot that it was copied from, which could give no better.
   */
  public static boolean covers(QuarantineRecord copy, QuarantineRecord lot) {
    boolean sameOrigin =
        copy.getIncarnation() == lot.getIncarnation()
            || (copy.getAdopted() && copy.getSourceIncarnation() == lot.getIncarnation());
    return (!copy.getDamaged() || sameOrigin)
        && copy.getGroup().equals(lot.getGroup())
        && copy.getTermsList().equals(lot.getTermsList())
        && copy.getFirstOffset() == lot.getFirstOffset()
        && copy.getKeptEndOffset() >= lot.getKeptEndOffset()
        && copy.getThinnedEndOffset() <= lot.getThinnedEndOffset();
  }

  private static boolean stays(ClusterMetadata metadata, QuarantineRecord lot) {
    NodeRecord holder = metadata.node(lot.getBroker());
    return holder != null && !holder.getDecommissioning() && isOn(lot, holder.getInfo());
  }

  private static boolean isOn(QuarantineRecord lot, NodeInfo node) {
    return lot.getBroker() == node.getId() && lot.getIncarnation() == node.getIncarnation();
  }
}
