package dev.quorumlog.raft;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * A leader's side of the in-sync rule. The invariant: {@link #counted} contains every replica that
 * the controller's record names or may yet come to name in this term, so whoever it lets lead holds
 * every committed entry.
 */
final class InSyncSet {
  /**
   * A follower this close is counted ahead of its joining, so that it can reach the commit index.
   */
  static final int NEARLY_CAUGHT_UP_MILLIS = 1000;

  private static final int RETRY_MILLIS = 500;
  private static final long NO_VERSION = -1;

  private final Raft raft;
  private ImmutableSortedSet<ReplicaId> accepted;
  private long version;
  private ImmutableSortedSet<ReplicaId> joining = ImmutableSortedSet.of();

  /** Asked for, and repeated unchanged until the record's version moves. */
  private @Nullable ImmutableSortedSet<ReplicaId> asked;

  private long askAgainAt;
  private ImmutableSortedSet<ReplicaId> counted;

  InSyncSet(Raft raft, Arbiter.@Nullable Answer grant) {
    this.raft = raft;
    accepted = grant == null ? ImmutableSortedSet.of() : grant.members();
    version = grant == null ? NO_VERSION : grant.version();
    counted = accepted;
  }

  /** As the controller last gave it. */
  ImmutableSortedSet<ReplicaId> accepted() {
    return accepted;
  }

  /** The replicas that a commit needs. */
  ImmutableSortedSet<ReplicaId> counted() {
    return counted;
  }

  boolean isChanging() {
    return asked != null || !joining.isEmpty();
  }

  boolean isWaitingFor(ReplicaId replica) {
    return asked == null && joining.contains(replica);
  }

  /**
   * Brings the set in line with the followers' health, if the group is, or is to be, under the
   * rule.
   */
  void review(Leader leader, long now) {
    Quorum quorum = raft.membership().quorum();
    if (quorum.usesInSyncSet() || raft.host().target().inSyncRule()) {
      Quorum eligible = quorum instanceof Quorum.Joint joint ? joint.incoming() : quorum;
      SortedSet<ReplicaId> wanted = choose(leader, eligible.voters(), now);
      if (asked == null
          && !wanted.equals(accepted)
          && (version != NO_VERSION || leader.isReady())) {
        asked = ImmutableSortedSet.copyOf(wanted);
        askAgainAt = now;
      }
    } else {
      joining = ImmutableSortedSet.of();
    }
    recount();
    if (asked != null && now >= askAgainAt) {
      askAgainAt = now + RETRY_MILLIS;
      long expected = version;
      raft.host()
          .arbiter()
          .setInSync(raft.term(), expected, asked, answer -> answered(leader, expected, answer));
    }
  }

  private SortedSet<ReplicaId> choose(Leader leader, SortedSet<ReplicaId> eligible, long now) {
    SortedSet<ReplicaId> wanted = new TreeSet<>();
    ImmutableSortedSet.Builder<ReplicaId> near = ImmutableSortedSet.naturalOrder();
    wanted.add(raft.self());
    for (ReplicaId voter : eligible) {
      Progress follower = leader.find(voter);
      if (follower == null) {
        continue;
      }
      if (accepted.contains(voter)) {
        if (follower.isInSync() || (follower.isLive() && !leader.isSettled())) {
          wanted.add(voter);
        }
      } else if (follower.isInSync() && follower.caughtUpWithin(now, NEARLY_CAUGHT_UP_MILLIS)) {
        near.add(voter);
        if (follower.matchIndex() >= neededToJoin(leader)) {
          wanted.add(voter);
        }
      }
    }
    joining = near.build();
    Target target = raft.host().target();
    // A minimum meant for a later, larger group must not keep an outgoing replica for ever.
    int minimum = Math.min(target.minCopies(), eligible.size());
    for (ReplicaId member : accepted) {
      if (wanted.size() < minimum && !target.replaces(member)) {
        wanted.add(member);
      }
    }
    return wanted;
  }

  /** A member that lacked the entry which made it a voter would never stand. */
  private long neededToJoin(Leader leader) {
    long first = Math.max(leader.firstIndex(), raft.log().membership().index());
    return Math.max(raft.commitIndex(), first);
  }

  private void answered(Leader leader, long expected, Arbiter.Answer answer) {
    if (!raft.isIn(leader)) {
      return;
    }
    if (answer.term() > raft.term()) {
      raft.observeTerm(answer.term());
    } else if (answer.term() == raft.term() && version == expected && answer.version() > version) {
      accepted = answer.members();
      version = answer.version();
      asked = null;
      recount();
      leader.reviewSoon();
    }
  }

  private void recount() {
    counted =
        ImmutableSortedSet.<ReplicaId>naturalOrder()
            .addAll(accepted)
            .addAll(joining)
            .addAll(asked == null ? accepted : asked)
            .build();
  }
}
