package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.InSyncRecord;
import dev.quorumlog.internal.TableWrite;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The sets that may lead under the in-sync rule, as the controller's committed log has them. */
final class InSyncSets {
  private final SimCluster cluster;
  private final Map<GroupId, InSyncRecord> records = new TreeMap<>();

  InSyncSets(SimCluster cluster) {
    this.cluster = cluster;
  }

  List<ReplicaId> members(GroupId group) {
    InSyncRecord record = records.get(group);
    return record == null ? List.of() : Names.replicas(record.getMembersList()).asList();
  }

  String describe(GroupId group) {
    return "in-sync set " + members(group);
  }

  /**
   * Whether the record can speak for an entry: an override of either group may have outdated it.
   */
  boolean covers(Written entry) {
    InSyncRecord record = records.get(entry.history.group);
    return record != null
        && !cluster.mayBeRecovered()
        && Terms.generationOf(record.getTerm()) == Terms.generationOf(entry.term());
  }

  /** Takes the newly committed entries of the controller's log. */
  void committed(List<Written> entries) {
    for (Written written : entries) {
      if (written.entry.kind() != Entry.Kind.COMMAND) {
        continue;
      }
      for (TableWrite.Row row :
          Stored.parse(TableWrite.parser(), written.entry.payload()).getRowsList()) {
        if (row.getKey().startsWith("insync/") && row.hasValue()) {
          changed(Stored.parse(InSyncRecord.parser(), row.getValue()));
        }
      }
    }
  }

  /** While a group is joint or under the majority rule, an election needs votes as well. */
  private void changed(InSyncRecord record) {
    GroupId group = GroupId.of(record.getGroup());
    records.put(group, record);
    cluster.trace.story(
        () ->
            "the controller has %s for %s in term %d"
                .formatted(describe(group), group, record.getTerm()));
    GroupHistory history = cluster.invariants.history(group);
    Written last = history.latest().last();
    if (last == null || !covers(last) || !(last.membership().quorum() instanceof Quorum.InSync)) {
      return;
    }
    for (ReplicaId member : members(group)) {
      if (!last.isOn(cluster.diskOf(member))) {
        throw new Violation(
            "a replica that may lead holds every committed entry", member + " lacks " + last);
      }
    }
  }
}
