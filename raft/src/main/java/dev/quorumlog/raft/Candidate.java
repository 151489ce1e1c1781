package dev.quorumlog.raft;

import dev.quorumlog.raft.RaftMessage.Vote;
import dev.quorumlog.raft.RaftMessage.VoteRequest;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Stands for election. Each attempt is first a trial, which changes no term and so deposes nobody.
 * Both rounds gather the votes that the quorum needs and then, under the in-sync rule, ask the
 * controller.
 */
final class Candidate implements Role {
  private static final int TRIAL_MILLIS = 50;
  private static final int ELECTION_MILLIS = 500;
  private static final int MAX_BACKOFF_DOUBLINGS = 4;

  private final Raft raft;
  private final RaftHost host;
  private final Quorum quorum;
  private final Set<ReplicaId> granted = new TreeSet<>();
  private final Set<ReplicaId> refused = new TreeSet<>();
  private boolean trial = true;
  private boolean askedController;
  private long handedOverInTerm;
  private int trials;
  private int elections;
  private long retryAt;

  Candidate(Raft raft) {
    this.raft = raft;
    host = raft.host();
    quorum = raft.membership().quorum();
  }

  /** Begins an attempt. */
  void start() {
    beginRound(true);
    retryAt = host.nowMillis() + backoff(TRIAL_MILLIS, trials++) + host.backlogMillis();
    requestVotes(raft.term() + 1);
  }

  /** Stands at the leader's request, with no trial. */
  void takeOver() {
    handedOverInTerm = raft.term();
    stand(raft.term() + 1);
  }

  @Override
  public @Nullable ReplicaId leader() {
    return null;
  }

  @Override
  public void reconsider() {
    if (trial) {
      trials = 0;
      retryAt = Math.min(retryAt, host.nowMillis() + host.random(TRIAL_MILLIS));
    }
  }

  @Override
  public void flush(long now) {
    if (now >= retryAt) {
      if (!raft.canStand()) {
        raft.become(new Follower(raft));
        return;
      }
      start();
    }
    host.flushAt(retryAt);
  }

  void count(ReplicaId from, Vote vote) {
    if (vote.trial() != trial) {
      return;
    }
    if (vote.granted() && vote.term() == (trial ? raft.term() + 1 : raft.term())) {
      granted.add(from);
      tally();
    } else if (!vote.granted() && !trial && refused.add(from) && isDefeated()) {
      retryAt = Math.min(retryAt, host.nowMillis() + backoff(TRIAL_MILLIS, 0));
    }
  }

  private boolean isDefeated() {
    return !quorum.isElectedBy(voter -> raft.isLive(voter) && !refused.contains(voter));
  }

  private void beginRound(boolean isTrial) {
    trial = isTrial;
    askedController = false;
    granted.clear();
    refused.clear();
  }

  private void stand(long term) {
    beginRound(false);
    raft.standIn(term);
    retryAt = Long.MAX_VALUE;
    host.storage()
        .afterSync(
            () -> {
              if (raft.isIn(this)) {
                retryAt =
                    host.nowMillis()
                        + backoff(ELECTION_MILLIS, Math.min(elections++, 2))
                        + host.backlogMillis();
                requestVotes(term);
                host.needFlush();
              }
            });
  }

  private void requestVotes(long term) {
    boolean handover = !trial && handedOverInTerm == term - 1 && handedOverInTerm > 0;
    RaftLog log = raft.log();
    VoteRequest request = new VoteRequest(term, trial, handover, log.lastIndex(), log.lastTerm());
    // Even where no vote is needed, this tells a leader that one of its followers has lost it.
    for (ReplicaId voter : quorum.voters()) {
      if (!voter.equals(raft.self()) && raft.isLive(voter)) {
        host.send(voter, request);
      }
    }
    granted.add(raft.self());
    tally();
  }

  private void tally() {
    if (askedController
        || !granted.contains(raft.self())
        || !quorum.isElectedBy(granted::contains)) {
      return;
    }
    if (!quorum.usesInSyncSet()) {
      if (trial) {
        stand(raft.term() + 1);
      } else {
        raft.become(new Leader(raft, null)).start();
      }
      return;
    }
    askedController = true;
    long term = raft.term();
    if (trial) {
      host.arbiter().sound(handedOverInTerm, answer -> sounded(term, answer));
    } else {
      host.arbiter().claim(term, handedOverInTerm, answer -> claimed(term, answer));
    }
  }

  private void sounded(long askedInTerm, Arbiter.Answer answer) {
    long term = Math.max(raft.term(), answer.term()) + 1;
    if (raft.isIn(this)
        && trial
        && raft.term() == askedInTerm
        && answer.accepted()
        && Terms.generationOf(term) == raft.generation()) {
      stand(term);
    }
  }

  private void claimed(long term, Arbiter.Answer answer) {
    if (raft.isIn(this) && raft.term() == term && answer.accepted() && answer.term() == term) {
      raft.become(new Leader(raft, answer)).start();
    }
  }

  private long backoff(int baseMillis, int attempts) {
    int millis = baseMillis << Math.min(attempts, MAX_BACKOFF_DOUBLINGS);
    return millis + (long) host.random(millis);
  }
}
