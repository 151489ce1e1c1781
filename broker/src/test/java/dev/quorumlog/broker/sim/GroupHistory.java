package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;

/** All that the replicas of one group have ever written, committed and elected. */
final class GroupHistory {
  private record Name(long index, long term) {}

  private record Place(long firstOffset, long term) {}

  private record Ballot(long term, ReplicaId voter) {}

  final GroupId group;

  private final Map<Name, Written> entries = new HashMap<>();
  private final Map<Place, Written> batches = new HashMap<>();
  private final NavigableMap<Integer, Ledger> ledgers = new TreeMap<>();
  private final Map<Long, ReplicaId> leaders = new HashMap<>();
  private final Map<Ballot, ReplicaId> votes = new HashMap<>();
  private final BooleanSupplier mayBeOverridden;

  GroupHistory(GroupId group, BooleanSupplier mayBeOverridden) {
    this.group = group;
    this.mayBeOverridden = mayBeOverridden;
    ledgers.put(0, new Ledger(0));
  }

  Written find(long index, long term) {
    return entries.get(new Name(index, term));
  }

  Written findBatch(long firstOffset, long term) {
    return batches.get(new Place(firstOffset, term));
  }

  void add(Written written) {
    entries.put(new Name(written.index(), written.term()), written);
    if (written.batch != null || written.marker) {
      batches.put(new Place(written.firstOffset(), written.term()), written);
    }
  }

  /** A generation that nobody allowed to lose anything shares the ledger of the one before. */
  Ledger ledger(int generation) {
    Ledger ledger = ledgers.get(generation);
    if (ledger == null) {
      ledger =
          mayBeOverridden.getAsBoolean()
              ? new Ledger(generation)
              : ledgers.lowerEntry(generation).getValue();
      ledgers.put(generation, ledger);
    }
    return ledger;
  }

  Ledger latest() {
    return ledgers.lastEntry().getValue();
  }

  /** Checks the claim that a generation kept all that the one before it had committed. */
  void checkNothingLostBy(int generation) {
    Ledger after = ledgers.get(generation);
    Written before = ledgers.lowerEntry(generation).getValue().last();
    boolean tookHold =
        after != null
            && after.last() != null
            && Terms.generationOf(after.last().term()) >= generation;
    if (tookHold && before != null && !after.holds(before)) {
      throw new Violation(
          "an election that is called lossless loses nothing",
          "generation " + generation + " lacks " + before);
    }
  }

  Collection<Ledger> ledgers() {
    return ledgers.values();
  }

  /** Whether an override has taken place that was allowed to discard records. */
  boolean wasOverridden() {
    return latest().generation > 0;
  }

  int elections() {
    return leaders.size();
  }

  /** Notes a leader, and says whether its term had none before. */
  boolean elected(long term, ReplicaId leader) {
    ReplicaId other = leaders.putIfAbsent(term, leader);
    if (other != null && !other.equals(leader)) {
      throw new Violation(
          "one leader a term", "%s has %s and %s in term %d".formatted(group, other, leader, term));
    }
    return other == null;
  }

  void voted(long term, ReplicaId voter, ReplicaId candidate) {
    ReplicaId other = votes.putIfAbsent(new Ballot(term, voter), candidate);
    if (other != null && !other.equals(candidate)) {
      throw new Violation(
          "one vote a term",
          "%s of %s voted for %s and %s in term %d"
              .formatted(voter, group, other, candidate, term));
    }
  }

  boolean hasVoted(long term, ReplicaId voter, ReplicaId candidate) {
    return voter.equals(candidate) || candidate.equals(votes.get(new Ballot(term, voter)));
  }
}
