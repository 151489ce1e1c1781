package dev.quorumlog.broker.core.replica;

import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.replica.Damage.State;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.records.Batches;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Entries;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One attempt to repair an entry: from what this node has, and then from each other replica in
 * turn, so that about one copy is sent. It needs no leader and no controller.
 */
final class CopySearch {
  static final int CALL_MILLIS = 10_000;

  private static final Logger LOG = LoggerFactory.getLogger(CopySearch.class);

  private final Repairs repairs;
  private final Repair repair;
  private final Replica replica;
  private final Services services;
  private final Runnable ended;
  private final Deque<Integer> unasked = new ArrayDeque<>();

  /** Nodes that gave no answer, or whose copy only they can keep. */
  private final SortedSet<Integer> silent = new TreeSet<>();

  /** Nodes that are too old to be asked, or whose copy cannot be used yet. */
  private final SortedSet<Integer> deferred = new TreeSet<>();

  private final List<EntryResponse> answers = new ArrayList<>();
  private long witnessTerm;

  CopySearch(Repairs repairs, Repair repair, Runnable ended) {
    this.repairs = repairs;
    this.repair = repair;
    this.ended = ended;
    replica = repair.replica();
    services = replica.services();
  }

  void start() {
    long slot = repair.slot();
    long index = repair.head().index();
    replica.rewrites().setRepairing(true);
    services
        .disk()
        .tryReadSynced(
            store -> store.entries(slot, index, index, 1),
            this::examine,
            () -> giveUp(State.REPAIRING));
  }

  private void examine(Entries stored) {
    DamagedEntry damaged = stored.damaged();
    if (!repair.isCurrent() || (damaged == null && stored.intact().isEmpty())) {
      finish();
    } else if (damaged == null) {
      // The page cache can hold a good copy of what is damaged on the disk.
      write(stored.intact().get(0));
    } else {
      repair.update(damaged);
      RaftLog log = replica.raft().log();
      Entry own = ownCopy(damaged, log);
      if (own != null) {
        write(own);
      } else if (rules().discard(damaged.head())) {
        finish();
      } else {
        unasked.addAll(holders());
        witnessTerm = replica.doubts().termToWitness(repair.head());
        askNext();
      }
    }
  }

  private static @Nullable Entry ownCopy(DamagedEntry damaged, RaftLog log) {
    Entry head = damaged.head();
    if (damaged.payloadBytes() == head.payload().size()) {
      return head;
    }
    if (head.index() <= log.base().index()) {
      // Compaction may have thinned the stored entry, and not the one in memory.
      return null;
    }
    return head.kind() == Entry.Kind.MEMBERSHIP
        ? head.withPayload(log.membershipAt(head.index()).encode())
        : log.intactEntry(head.index());
  }

  /** Every other node that has, or had until lately, a replica. */
  private SortedSet<Integer> holders() {
    ClusterMetadata metadata = services.metadata();
    SortedSet<Integer> holders = new TreeSet<>();
    replica.raft().membership().members().forEach(member -> holders.add(member.broker()));
    holders.addAll(Names.brokers(replica.assignment().getReplicasList()));
    holders.addAll(Names.brokers(replica.assignment().getLeavingList()));
    holders.remove(services.nodeId());
    holders.removeIf(
        id -> {
          NodeRecord node = metadata.node(id);
          return node != null && node.getRemoved();
        });
    return holders;
  }

  private void askNext() {
    if (!repair.isCurrent()) {
      finish();
    } else if (unasked.isEmpty()) {
      conclude();
    } else {
      int node = unasked.removeFirst();
      var request =
          Repairs.requestFor(replica.group(), repair.head())
              .setLeaveTermsBefore(witnessTerm)
              .build();
      repairs.fetch(
          node,
          request,
          Reply.of(answer -> answered(node, answer), refusal -> refused(node, refusal)));
    }
  }

  private void refused(int node, Refusal refusal) {
    if (refusal.getCode() == ErrorCode.UNSUPPORTED_VERSION) {
      deferred.add(node);
      handOverTo(node);
    } else {
      silent.add(node);
    }
    askNext();
  }

  /** A node that cannot be asked for its copy can still serve it, once it leads. */
  private void handOverTo(int node) {
    Leader leader = replica.raft().leadership();
    if (leader != null && repair.isWatched() && replica.canElectSuccessor()) {
      leader.isr().stream()
          .filter(voter -> voter.broker() == node)
          .findFirst()
          .ifPresent(leader::handOverTo);
    }
  }

  private void answered(int node, EntryResponse answer) {
    answers.add(answer);
    switch (answer.getHolding()) {
      case NEVER_HAD -> askNext();
      case NO_COPY -> {
        if (!answer.getPayload().isEmpty() && repair.isCurrent()) {
          rules().keepRefused(repair.head(), answer.getPayload());
        }
        askNext();
      }
      case DELETED, UNRECOGNIZED -> {
        deferred.add(node);
        askNext();
      }
      case COPY, COMPACTED -> repairFrom(node, answer);
    }
  }

  private void repairFrom(int node, EntryResponse answer) {
    if (!repair.isCurrent()) {
      finish();
      return;
    }
    rules()
        .repairFrom(
            repair.entry(),
            node,
            answer,
            outcome -> {
              if (outcome == RepairRules.Outcome.REPAIRED) {
                LOG.info(
                    "Entry {} of {} is repaired from node {}",
                    repair.head().index(),
                    replica,
                    node);
                finish();
              } else {
                (outcome == RepairRules.Outcome.REFUSED ? deferred : silent).add(node);
                askNext();
              }
            });
  }

  private void conclude() {
    Entry head = repair.head();
    if (silent.stream().anyMatch(services.peers()::isLive)) {
      // No verdict may be given over the head of a replica that a snapshot could now replace.
      giveUp(State.REPAIRING);
    } else if (rules().isSkipped(head.index(), head.term())) {
      ByteString refused = rules().refusedCopy(head.index(), head.term());
      write(head.withPayload(refused == null ? Batches.emptied(head.payload()) : refused));
    } else {
      State verdict = silent.isEmpty() && deferred.isEmpty() ? State.LOST : State.WAITING;
      if (replica.doubts().settle(repair, verdict, answers, witnessTerm)) {
        finish();
      } else {
        giveUp(verdict);
      }
    }
  }

  private void write(Entry entry) {
    if (entry.term() == repair.head().term()) {
      replica.rewrites().put(entry);
    }
    finish();
  }

  private void finish() {
    if (!replica.isClosed()) {
      rules().repaired(repair.head());
    }
    replica.rewrites().setRepairing(false);
    services
        .disk()
        .afterSync(
            () -> {
              repairs.end(repair);
              ended.run();
            });
  }

  private void giveUp(State verdict) {
    replica.rewrites().setRepairing(false);
    boolean news = verdict != repair.state();
    repair.notFound(verdict, Sets.union(silent, deferred));
    if (news && verdict != State.REPAIRING && repair.head().kind() == Entry.Kind.RECORDS) {
      LOG.error("{}", repair.refusal().getMessage());
    }
    ended.run();
  }

  private RepairRules rules() {
    return replica.machine().repairRules();
  }
}
