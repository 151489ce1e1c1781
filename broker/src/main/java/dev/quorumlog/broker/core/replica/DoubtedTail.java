package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides about a damaged entry that a replica started with, and does not know to be committed. It
 * may be a torn write that nobody was told of, and a leader would commit it as a hole. So the
 * replica lets the others lead first, and drops the entry if it cannot have been committed.
 */
final class DoubtedTail {
  private static final Logger LOG = LoggerFactory.getLogger(DoubtedTail.class);
  private static final long NOT_WAITING = Long.MAX_VALUE;

  private final Replica replica;

  /** Since when a quorum has been up with no leader. */
  private long waitingSince = NOT_WAITING;

  /** An entry that the last search found could be dropped, were its witnesses in a new term. */
  private long droppableIndex;

  DoubtedTail(Replica replica) {
    this.replica = replica;
  }

  /** After {@code replica.lag.time.max.ms}, writes matter more than a copy that is still down. */
  boolean mayLead() {
    if (!replica.group().holdsRecords()) {
      // A table cannot apply what it cannot read.
      return replica.raft().log().firstDoubtedAfter(replica.machine().appliedIndex()) == 0;
    }
    return first() == 0 || replica.nowMillis() - replica.target().lagMillis() >= waitingSince;
  }

  void flush(long now, boolean electing) {
    if (first() == 0 || !electing) {
      waitingSince = NOT_WAITING;
      return;
    }
    waitingSince = Math.min(waitingSince, now);
    long until = waitingSince + replica.target().lagMillis();
    if (now < until) {
      replica.flushAt(until);
    }
  }

  /** The term that a search for this entry must move the other replicas to; 0 if none. */
  long termToWitness(Entry head) {
    Raft raft = replica.raft();
    boolean wanted = head.index() == droppableIndex && head.index() == first();
    droppableIndex = 0;
    if (!wanted || raft.leader() != null || raft.isFenced() || Terms.isLast(raft.term())) {
      return 0;
    }
    raft.leaveTermsBefore(raft.term() + 1);
    return raft.term();
  }

  /** Acts on a search that found no copy, and says whether the entry has been dropped. */
  boolean settle(
      Repair repair, Damage.State verdict, List<EntryResponse> answers, long witnessTerm) {
    Raft raft = replica.raft();
    Entry head = repair.head();
    if (head.index() != first()) {
      return false;
    }
    if (witnessTerm != 0
        && raft.dropDoubted(
            head.index(), EntryStart.position(head), witnessTerm, neverHad(answers, witnessTerm))) {
      LOG.warn("Entry {} of {} is dropped: it was never committed", head.index(), replica);
      return true;
    }
    if (raft.isUncommittedWithout(head.index(), neverHad(answers, 0))) {
      droppableIndex = head.index();
      replica.repairs().hurry(repair);
    } else if (replica.group().holdsRecords() && mustBeKept(verdict, answers)) {
      raft.log().confirm(head.index());
      replica.repairs().hurry(replica);
    }
    return false;
  }

  /** Under the in-sync rule only the controller knows whether a replica that lacks it may lead. */
  private boolean mustBeKept(Damage.State verdict, List<EntryResponse> answers) {
    boolean anotherMayLead =
        replica.raft().membership().quorum().usesInSyncSet() && !neverHad(answers, 0).isEmpty();
    return answers.stream().anyMatch(EntryResponse::getCommitted)
        || (verdict == Damage.State.LOST && !anotherMayLead);
  }

  private Set<ReplicaId> neverHad(List<EntryResponse> answers, long fromTerm) {
    Set<ReplicaId> witnesses = new TreeSet<>();
    for (EntryResponse answer : answers) {
      if (answer.getHolding() == EntryResponse.Holding.NEVER_HAD
          && answer.getTerm() >= fromTerm
          && Terms.generationOf(answer.getTerm()) == replica.raft().generation()) {
        witnesses.add(Names.replica(answer.getReplica()));
      }
    }
    return witnesses;
  }

  private long first() {
    return replica.raft().log().firstDoubtedAfter(replica.raft().commitIndex());
  }
}
