package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.LossRecord;
import dev.quorumlog.internal.NodeCounts;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.v1.LostRange;

/** Gathers the numbers for the metrics page that no public call gives. */
final class Counts {
  private Counts() {}

  static NodeCounts of(Services services, Replicas replicas) {
    long elections = 0;
    long lostRecords = 0;
    int offlineOffsetGroups = 0;
    for (PartitionRecord partition : services.metadata().partitions()) {
      GroupId group = GroupId.of(partition.getGroup());
      for (LossRecord loss : services.metadata().losses(group)) {
        elections += loss.getElection().getLossless() ? 0 : 1;
        for (LostRange range : LostRanges.of(loss.getQuarantinesList(), disk -> true)) {
          lostRecords += range.getLastOffset() - range.getFirstOffset() + 1;
        }
      }
      if (!group.holdsRecords() && services.directory().leaderOf(group) < 0) {
        offlineOffsetGroups++;
      }
    }
    return services
        .counters()
        .read()
        .setDiscardedRecords(replicas.quarantines().discardedRecords())
        .setUncleanElections(elections)
        .setLostRecords(lostRecords)
        .setOfflineOffsetPartitions(offlineOffsetGroups)
        .setDiskStuck(services.health().isDiskStuck())
        .build();
  }
}
