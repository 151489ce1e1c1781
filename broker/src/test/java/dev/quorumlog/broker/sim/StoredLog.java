package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.ReplicaRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.DamagedEntry;
import java.util.List;

/** One replica's log as it is on a disk, whether or not its node runs. */
record StoredLog(SimNode node, GroupId group, ReplicaRecord record) {
  static List<StoredLog> on(SimNode node) {
    return node.disk().store.rows(0).subMap("replica/", "replica0").values().stream()
        .map(bytes -> Stored.parse(ReplicaRecord.parser(), bytes))
        .map(record -> new StoredLog(node, GroupId.of(record.getGroup()), record))
        .toList();
  }

  static List<StoredLog> of(SimCluster cluster, GroupId group) {
    return cluster.nodes().stream()
        .flatMap(node -> on(node).stream())
        .filter(log -> log.group.equals(group))
        .toList();
  }

  long slot() {
    return record.getSlot();
  }

  List<Entry> heads() {
    return node.disk().store.heads(slot(), 1, Long.MAX_VALUE, Integer.MAX_VALUE);
  }

  List<DamagedEntry> damaged() {
    return node.disk().store.scrub(slot(), 1, Integer.MAX_VALUE).damaged();
  }

  /** Whether it has that entry, damaged or not. */
  boolean has(Entry head) {
    return node.disk().store.heads(slot(), head.index(), head.index(), 1).stream()
        .anyMatch(own -> own.term() == head.term());
  }

  boolean hasGoodCopy(Entry head) {
    return has(head)
        && node.disk().store.entries(slot(), head.index(), head.index(), 1).damaged() == null;
  }

  boolean damage(Entry head) {
    return has(head) && node.disk().store.damage(slot(), head.index());
  }
}
