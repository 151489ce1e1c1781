package dev.quorumlog.raft.quorum;

import com.google.common.collect.ImmutableSortedSet;
import com.google.common.collect.Sets;
import java.util.Arrays;
import java.util.Collection;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/**
 * Which replicas must agree. A log is safe when every set that may commit meets every set that may
 * elect. Under the in-sync rule the controller keeps the set that does both, so methods take it as
 * {@code inSync}.
 */
public sealed interface Quorum {
  /** Every replica that has, or may be given, a say. */
  ImmutableSortedSet<ReplicaId> voters();

  /** The highest value, such as a durable index, that a set which may commit has reached. */
  long reached(ToLongFunction<ReplicaId> value, Collection<ReplicaId> inSync);

  /** Whether these votes are all that an election needs, apart from the controller's grant. */
  boolean isElectedBy(Predicate<ReplicaId> voted);

  /** Whether an election needs the controller's grant, and a commit the whole in-sync set. */
  boolean usesInSyncSet();

  /** Whether the survivors share a replica with every set that could have committed. */
  boolean isMetBy(Predicate<ReplicaId> survived, Collection<ReplicaId> inSync);

  /** Raft's rule. */
  record Majority(ImmutableSortedSet<ReplicaId> voters) implements Quorum {
    @Override
    public long reached(ToLongFunction<ReplicaId> value, Collection<ReplicaId> inSync) {
      if (voters.isEmpty()) {
        return 0;
      }
      long[] values = new long[voters.size()];
      int count = 0;
      for (ReplicaId voter : voters) {
        values[count++] = value.applyAsLong(voter);
      }
      Arrays.sort(values);
      return values[count - size()];
    }

    @Override
    public boolean isElectedBy(Predicate<ReplicaId> voted) {
      return voters.stream().filter(voted).count() >= size();
    }

    @Override
    public boolean usesInSyncSet() {
      return false;
    }

    @Override
    public boolean isMetBy(Predicate<ReplicaId> survived, Collection<ReplicaId> inSync) {
      return !voters.isEmpty() && !isElectedBy(survived.negate());
    }

    private int size() {
      return voters.size() / 2 + 1;
    }
  }

  /** A commit needs the whole in-sync set, so any one of its members may lead. */
  record InSync(ImmutableSortedSet<ReplicaId> voters) implements Quorum {
    @Override
    public long reached(ToLongFunction<ReplicaId> value, Collection<ReplicaId> inSync) {
      long lowest = inSync.isEmpty() ? 0 : Long.MAX_VALUE;
      for (ReplicaId member : inSync) {
        lowest = Math.min(lowest, value.applyAsLong(member));
      }
      return lowest;
    }

    @Override
    public boolean isElectedBy(Predicate<ReplicaId> voted) {
      return true;
    }

    @Override
    public boolean usesInSyncSet() {
      return true;
    }

    @Override
    public boolean isMetBy(Predicate<ReplicaId> survived, Collection<ReplicaId> inSync) {
      return inSync.isEmpty()
          ? voters.stream().allMatch(survived)
          : inSync.stream().anyMatch(survived);
    }
  }

  /** While the rule or the voters change, both quorums must agree. */
  record Joint(Quorum outgoing, Quorum incoming) implements Quorum {
    @Override
    public ImmutableSortedSet<ReplicaId> voters() {
      return ImmutableSortedSet.copyOf(Sets.union(outgoing.voters(), incoming.voters()));
    }

    @Override
    public long reached(ToLongFunction<ReplicaId> value, Collection<ReplicaId> inSync) {
      return Math.min(outgoing.reached(value, inSync), incoming.reached(value, inSync));
    }

    @Override
    public boolean isElectedBy(Predicate<ReplicaId> voted) {
      return outgoing.isElectedBy(voted) && incoming.isElectedBy(voted);
    }

    @Override
    public boolean usesInSyncSet() {
      return outgoing.usesInSyncSet() || incoming.usesInSyncSet();
    }

    @Override
    public boolean isMetBy(Predicate<ReplicaId> survived, Collection<ReplicaId> inSync) {
      return outgoing.isMetBy(survived, inSync) && incoming.isMetBy(survived, inSync);
    }
  }
}
