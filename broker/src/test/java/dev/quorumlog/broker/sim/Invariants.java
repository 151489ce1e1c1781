package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.PartitionCommand;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Membership;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.raft.RaftMessage;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Markers;
import dev.quorumlog.store.Change;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Checks consensus after every input of every node. A replica whose term, role, commit index and
 * durable index are unchanged costs a few comparisons.
 */
final class Invariants {
  /** What was last seen of one replica. */
  private static final class Watch {
    final Replica replica;
    final GroupHistory history;
    long ledTerm = -1;
    long slot = -1;
    int generation = -1;
    long commitIndex;
    long durableIndex = -1;
    long baseIndex;
    Written durable;
    Membership membership;
    long seenInRound;

    Watch(Replica replica, GroupHistory history) {
      this.replica = replica;
      this.history = history;
    }
  }

  private record Slot(SimDisk disk, long number) {}

  private final SimCluster cluster;
  private final NavigableMap<GroupId, GroupHistory> histories = new TreeMap<>();
  private final Map<SimNode, Map<Replica, Watch>> watches = new HashMap<>();
  private final Map<Slot, GroupHistory> slots = new HashMap<>();
  private final List<Change.PutEntry> queuedEntries = new ArrayList<>();
  private final List<PeerMessage.ForReplica> sentEntries = new ArrayList<>();
  private final List<Runnable> deferred = new ArrayList<>();
  private final InSyncSets inSyncSets;
  private final Ages ages;
  private long round;
  private boolean off;

  Invariants(SimCluster cluster) {
    this.cluster = cluster;
    inSyncSets = new InSyncSets(cluster);
    ages = new Ages(cluster);
  }

  void switchOff() {
    off = true;
  }

  GroupHistory history(GroupId group) {
    return histories.computeIfAbsent(
        group, key -> new GroupHistory(group, () -> cluster.mayBeOverridden(group)));
  }

  Collection<GroupHistory> histories() {
    return histories.values();
  }

  Ages ages() {
    return ages;
  }

  InSyncSets inSyncSets() {
    return inSyncSets;
  }

  /** Runs a check as soon as the node that is running has come to rest. */
  void afterInput(Runnable check) {
    deferred.add(check);
  }

  void writeQueued(List<Change> changes) {
    if (off) {
      return;
    }
    for (Change change : changes) {
      if (change instanceof Change.PutEntry put) {
        queuedEntries.add(put);
      } else if (change instanceof Change.PutRow put) {
        cluster.trace.mix(put.value().hashCode());
      }
    }
  }

  /** Returns the entries that the write has put into replicas' logs. */
  List<Written> writeStored(SimDisk disk, List<Change> changes) {
    List<Written> entries = new ArrayList<>(0);
    for (Change change : changes) {
      Written written = find(disk, change);
      if (written != null) {
        written.storedOn(disk);
        entries.add(written);
      }
    }
    return entries;
  }

  /** The entry that a change puts into a replica's log, if it does. */
  Written find(SimDisk disk, Change change) {
    Entry entry = null;
    if (change instanceof Change.PutEntry put) {
      entry = put.entry();
    } else if (change instanceof Change.PutDamagedEntry put) {
      entry = put.entry().head();
    }
    GroupHistory history = entry == null ? null : slots.get(new Slot(disk, change.slot()));
    return history == null ? null : history.find(entry.index(), entry.term());
  }

  void messageSent(PeerMessage message) {
    if (off || !(message instanceof PeerMessage.ForReplica sent)) {
      return;
    }
    cluster.replicaMessageSent();
    cluster.trace.mix(sent.message().term());
    if (sent.message() instanceof RaftMessage.Vote vote && vote.granted() && !vote.trial()) {
      history(sent.group()).voted(vote.term(), sent.from(), sent.to());
    } else if (sent.message() instanceof RaftMessage.Append append && !append.entries().isEmpty()) {
      sentEntries.add(sent);
    }
  }

  void processEnded(SimNode node) {
    watches.remove(node);
    // A slot whose allocation was never synced is handed out again.
    slots.keySet().removeIf(slot -> slot.disk() == node.disk());
  }

  void inputHandled(SimNode node) {
    if (off) {
      return;
    }
    Map<Replica, Watch> watched = watches.computeIfAbsent(node, key -> new LinkedHashMap<>());
    Collection<Replica> replicas = node.replicas();
    round++;
    for (Replica replica : replicas) {
      Watch watch = watched.get(replica);
      if (watch == null) {
        watch = new Watch(replica, history(replica.group()));
        watched.put(replica, watch);
        cluster.seenOn(node.disk(), replica.raft().self());
      }
      watch.seenInRound = round;
      if (watch.slot != replica.slot()) {
        watch.slot = replica.slot();
        slots.put(new Slot(node.disk(), watch.slot), watch.history);
      }
    }
    learnEntries(node);
    for (Watch watch : watched.values()) {
      check(node, watch);
      boolean deleted = watch.seenInRound != round;
      if (deleted
          && watch.durable != null
          && watch.generation < watch.history.latest().generation) {
        watch.durable.metOverrideOn(node.disk(), watch.baseIndex);
      }
    }
    if (watched.size() > replicas.size()) {
      watched.values().removeIf(watch -> watch.seenInRound != round);
    }
    deferred.forEach(Runnable::run);
    deferred.clear();
  }

  private void learnEntries(SimNode node) {
    for (Change.PutEntry put : queuedEntries) {
      GroupHistory history = slots.get(new Slot(node.disk(), put.slot()));
      if (history != null) {
        learn(node, history, put.entry());
      }
    }
    queuedEntries.clear();
    for (PeerMessage.ForReplica sent : sentEntries) {
      for (Entry entry : ((RaftMessage.Append) sent.message()).entries()) {
        learn(node, history(sent.group()), entry);
      }
    }
    sentEntries.clear();
  }

  private void learn(SimNode node, GroupHistory history, Entry entry) {
    Written known = history.find(entry.index(), entry.term());
    if (known != null) {
      boolean mayDiffer =
          (known.batch != null && known.batch.topic.compacted)
              || (known.damaged && entry.isDamaged())
              || known.marker
              || known.skipped;
      if (!known.entry.equals(mayDiffer ? entry.withPayload(known.entry.payload()) : entry)) {
        throw new Violation("an index and a term name one entry", node + " changed " + known);
      }
      return;
    }
    Written written = new Written(history, entry);
    written.previous = history.find(entry.index() - 1, entry.term());
    Replica replica = node.replica(history.group);
    if (written.previous == null && replica != null) {
      written.previous = at(replica, history, entry.index() - 1);
    }
    if (entry.kind() == Entry.Kind.RECORDS && BatchHeader.of(entry.payload()).isMarker()) {
      written.marker = true;
      written.commits = Markers.commits(entry.payload());
    } else if (entry.kind() == Entry.Kind.RECORDS) {
      written.batch = cluster.batchIn(history.group, entry.payload());
      written.batch.entries.add(written);
      written.batch.checkRefusals();
    }
    ages.appended(written);
    if (entry.kind() == Entry.Kind.COMMAND && history.group.holdsRecords()) {
      PartitionCommand order = Stored.parse(PartitionCommand.parser(), entry.payload());
      if (order.hasSkip()) {
        history.find(order.getSkip().getIndex(), order.getSkip().getTerm()).skipped = true;
      }
    }
    history.add(written);
  }

  /** The entry at an index of a replica's log; null if there is none, or it is not yet written. */
  static Written at(Replica replica, GroupHistory history, long index) {
    var log = replica.raft().log();
    return index < 1 || index > log.lastIndex() ? null : history.find(index, log.termAt(index));
  }

  private void check(SimNode node, Watch watch) {
    Raft raft = watch.replica.raft();
    if (raft.generation() != watch.generation) {
      if (watch.durable != null) {
        watch.durable.metOverrideOn(node.disk(), watch.baseIndex);
        cluster.turningPoint(node);
      }
      watch.generation = raft.generation();
      watch.commitIndex = 0;
    }
    watch.baseIndex = raft.log().base().index();
    if (raft.log().durableIndex() != watch.durableIndex) {
      checkDurable(node, watch);
    }
    if (raft.isLeader() && raft.term() != watch.ledTerm) {
      watch.ledTerm = raft.term();
      cluster.turningPoint(node);
      checkElection(node, watch);
    }
    if (raft.commitIndex() != watch.commitIndex) {
      checkCommit(node, watch);
    }
    if (raft.membership() != watch.membership && raft.isLeader()) {
      watch.membership = raft.membership();
      cluster.turningPoint(node);
      cluster.trace.story(() -> node + " " + watch.history.group + " has " + raft.membership());
    }
  }

  private void checkDurable(SimNode node, Watch watch) {
    var log = watch.replica.raft().log();
    watch.durableIndex = log.durableIndex();
    Written durable = at(watch.replica, watch.history, watch.durableIndex);
    watch.durable = durable;
    if (durable == null) {
      return;
    }
    if (watch.durableIndex <= log.base().index()) {
      durable.snapshotOn(node.disk());
    } else if (!durable.isOn(node.disk())) {
      throw new Violation("a copy counts only once it is synced", node + " counts " + durable);
    } else if (durable.previous != null) {
      durable.previous.snapshotOn(node.disk());
    }
  }

  private void checkElection(SimNode node, Watch watch) {
    Raft raft = watch.replica.raft();
    GroupHistory history = watch.history;
    if (!history.elected(raft.term(), raft.self())) {
      throw new Violation("a restarted leader claims a new term", node + " in " + history.group);
    }
    cluster.trace.story(
        () ->
            "%s leads %s in term %d of generation %d, from index %d"
                .formatted(
                    node, history.group, raft.term(), raft.generation(), raft.log().lastIndex()));
    Written needed = history.ledger(raft.generation()).committedBefore(raft.term());
    if (needed != null
        && needed.index() >= raft.log().base().index()
        && at(watch.replica, history, needed.index()) != needed) {
      throw new Violation(
          "a cleanly elected leader holds every committed entry",
          node + " leads term " + raft.term() + " without " + needed);
    }

    Quorum quorum = raft.membership().quorum();
    if (!quorum.isElectedBy(voter -> history.hasVoted(raft.term(), voter, raft.self()))) {
      throw new Violation(
          "a leader has the votes of a quorum of its voters",
          node + " leads " + history.group + " in term " + raft.term() + " of " + quorum);
    }
  }

  private void checkCommit(SimNode node, Watch watch) {
    Raft raft = watch.replica.raft();
    if (raft.commitIndex() < watch.commitIndex) {
      throw new Violation(
          "a commit index never falls within a generation", node + " in " + watch.history.group);
    }
    watch.commitIndex = raft.commitIndex();
    Written tip = at(watch.replica, watch.history, watch.commitIndex);
    if (tip == null) {
      throw new Violation(
          "only written entries are committed",
          node + " commits index " + watch.commitIndex + " of " + watch.history.group);
    }
    Ledger ledger = watch.history.ledger(raft.generation());
    List<Written> added = ledger.commit(tip, raft.term(), node);
    if (watch.history.group.equals(GroupId.CONTROLLER)) {
      inSyncSets.committed(added);
    }
    if (added.isEmpty() || Terms.generationOf(tip.term()) < raft.generation()) {
      return;
    }
    if (raft.isLeader() && tip.term() != raft.term()) {
      throw new Violation(
          "an older term's entry is never committed by count",
          node + " commits " + tip + " in term " + raft.term());
    }
    checkCopies(node, tip, raft.membership());
  }

  /** A commit may be followed, in the same step, by a change of membership. */
  private void checkCopies(SimNode node, Written tip, Membership latest) {
    if (isSafe(tip, latest)) {
      return;
    }
    Membership own = tip.membership();
    if (!isSafe(tip, own)) {
      throw new Violation(
          "a committed entry is on the disks of a quorum",
          "%s commits %s, which has %d copies, under %s and %s"
              .formatted(node, tip, tip.copies(), latest, inSyncSets.describe(tip.history.group)));
    }
  }

  private boolean isSafe(Written entry, Membership membership) {
    Quorum quorum = membership.quorum();
    if (quorum.usesInSyncSet() && !inSyncSets.covers(entry)) {
      return true;
    }
    List<ReplicaId> inSync = inSyncSets.members(entry.history.group);
    return quorum.reached(replica -> entry.isOn(cluster.diskOf(replica)) ? 1 : 0, inSync) > 0;
  }
}
