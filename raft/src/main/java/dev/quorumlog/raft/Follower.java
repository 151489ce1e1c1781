package dev.quorumlog.raft;

import dev.quorumlog.raft.RaftMessage.Accepted;
import dev.quorumlog.raft.RaftMessage.Append;
import dev.quorumlog.raft.RaftMessage.History;
import dev.quorumlog.raft.RaftMessage.Need;
import dev.quorumlog.raft.RaftMessage.Rejected;
import dev.quorumlog.raft.RaftMessage.SnapshotPart;
import dev.quorumlog.raft.quorum.ReplicaId;
import org.jspecify.annotations.Nullable;

/** Copies the leader's log, and stands for election when there is no leader. */
final class Follower implements Role {
  /** Between one replica's turn to stand and the next one's, so that votes are rarely split. */
  private static final int STAGGER_MILLIS = 50;

  /** A new group waits longer for its preferred leader, whose peers may not exist yet. */
  private static final int FIRST_STAGGER_MILLIS = 1000;

  /** Time for a running leader to find a replica that has just started. */
  private static final int START_MILLIS = 150;

  /** Time for somebody else's election to finish. */
  private static final int ELECTION_MILLIS = 300;

  /** In a {@link Rejected}: it answers a {@link History}, not an append. */
  static final long AFTER_HISTORY = -1;

  private final Raft raft;
  private final RaftHost host;
  private final RaftLog log;
  private @Nullable ReplicaId leader;
  private long leaderBoot;

  /** Since when the turns to stand are counted. */
  private long turnsFrom;

  /** The log is known to match the leader's through here. */
  private long verifiedIndex;

  private boolean planningDiscard;

  /** Set while the replica can enter the leader's generation only by a snapshot. */
  private RaftStorage.@Nullable Discard discardOnSnapshot;

  private long transferId;
  private int nextPart;

  Follower(Raft raft) {
    this.raft = raft;
    host = raft.host();
    log = raft.log();
    turnsFrom = host.nowMillis();
  }

  static Follower atStart(Raft raft) {
    Follower follower = new Follower(raft);
    if (raft.term() > 0 && raft.membership().quorum().voters().size() > 1) {
      follower.turnsFrom += START_MILLIS;
    }
    return follower;
  }

  static Follower duringElection(Raft raft) {
    Follower follower = new Follower(raft);
    follower.yieldToCandidate();
    return follower;
  }

  @Override
  public @Nullable ReplicaId leader() {
    return leader;
  }

  @Override
  public void reconsider() {
    if (leader != null && host.bootOf(leader) != leaderBoot) {
      forgetLeader();
    } else if (leader == null) {
      turnsFrom = Math.max(turnsFrom, host.nowMillis());
    }
  }

  @Override
  public void flush(long now) {
    if (leader != null || !raft.canStand()) {
      return;
    }
    int staggerMillis = raft.term() == 0 ? FIRST_STAGGER_MILLIS : STAGGER_MILLIS;
    long turn = turnsFrom + rank() * (staggerMillis + host.backlogMillis());
    if (now >= turn) {
      raft.become(new Candidate(raft)).start();
    } else {
      host.flushAt(turn);
    }
  }

  @Override
  public void end() {
    host.storage().dropStaged();
  }

  void forgetLeader() {
    leader = null;
    turnsFrom = host.nowMillis();
  }

  void yieldToCandidate() {
    turnsFrom = host.nowMillis() + ELECTION_MILLIS + host.backlogMillis();
  }

  /** Takes a message from the leader of the current term. */
  void receive(ReplicaId from, RaftMessage message) {
    leaderBoot = host.bootOf(from);
    leader = leaderBoot == 0 ? null : from;
    if (message instanceof History history) {
      compare(from, history);
    } else if (message instanceof SnapshotPart part) {
      if (isInLeadersGeneration() || discardOnSnapshot != null) {
        store(from, part);
      }
    } else if (message instanceof Append append) {
      if (isInLeadersGeneration()) {
        append(from, append);
      } else {
        Need need = discardOnSnapshot == null ? Need.HISTORY : Need.SNAPSHOT;
        host.send(from, new Rejected(raft.term(), need, append.previousIndex(), 0, 0));
      }
    } else if (message instanceof RaftMessage.TakeOver && raft.canStand()) {
      raft.become(new Candidate(raft)).takeOver();
    }
  }

  /** How many live voters come before this one in the order of preference. */
  private long rank() {
    long rank = 0;
    for (ReplicaId voter : host.target().voters()) {
      if (voter.equals(raft.self())) {
        break;
      }
      if (raft.isLive(voter) && raft.membership().quorum().voters().contains(voter)) {
        rank++;
      }
    }
    return rank;
  }

  private boolean isInLeadersGeneration() {
    return raft.generation() == Terms.generationOf(raft.term());
  }

  private void append(ReplicaId from, Append append) {
    long committed = raft.commitIndex();
    long previous = append.previousIndex();
    if (previous > committed && log.termAt(previous) != append.previousTerm()) {
      long limit = Math.min(previous, log.lastIndex());
      askForEarlier(from, previous, log.terms().lastIndexUpTo(append.previousTerm(), limit));
      return;
    }
    long doubted = log.firstDoubtedAfter(Math.max(committed, append.commitIndex()));
    if (doubted != 0 && doubted <= previous) {
      // To accept would count this copy toward the commit, so the leader must send it again.
      askForEarlier(from, previous, doubted - 1);
      return;
    }
    boolean changed = false;
    for (Entry entry : append.entries()) {
      if (entry.index() > committed && log.termAt(entry.index()) != entry.term()) {
        // The position is replaced by the append that follows.
        log.truncateAfter(entry.index() - 1, entry.position());
        log.append(entry);
        changed = true;
      } else if (log.firstDoubtedAfter(Math.max(committed, entry.index() - 1)) == entry.index()) {
        log.repair(entry);
      }
    }
    verifiedIndex =
        Math.max(verifiedIndex, Math.max(committed, previous + append.entries().size()));
    raft.commitTo(Math.min(append.commitIndex(), verifiedIndex));
    if (changed || raft.commitIndex() > committed) {
      host.storage().saveHardState();
    }
    accept(from, append.round());
  }

  private void askForEarlier(ReplicaId from, long previous, long hint) {
    host.send(
        from, new Rejected(raft.term(), Need.EARLIER_ENTRIES, previous, hint, log.termAt(hint)));
  }

  private void accept(ReplicaId from, long round) {
    answerOnceOnDisk(from, new Accepted(raft.term(), verifiedIndex, raft.commitIndex(), round));
  }

  private void answerOnceOnDisk(ReplicaId from, RaftMessage answer) {
    host.storage()
        .afterSync(
            () -> {
              // A later term may have truncated what the answer speaks of.
              if (raft.term() == answer.term()) {
                host.send(from, answer);
              }
            });
  }

  /** Gives up whatever the leader's generation lacks. Nothing else discards a committed entry. */
  private void compare(ReplicaId from, History history) {
    if (isInLeadersGeneration() || planningDiscard || discardOnSnapshot != null) {
      return;
    }
    planningDiscard = true;
    long common = log.terms().commonIndex(log.lastIndex(), history.terms(), history.lastIndex());
    host.storage()
        .planDiscard(
            common,
            discard -> {
              if (raft.isIn(this)) {
                discardAfter(from, common, discard);
              }
            });
  }

  private void discardAfter(ReplicaId from, long common, RaftStorage.Discard discard) {
    Position position = discard.rewindTo();
    if (position == null) {
      discardOnSnapshot = discard;
      host.send(from, new Rejected(raft.term(), Need.SNAPSHOT, AFTER_HISTORY, 0, 0));
      return;
    }
    discard.quarantine(Terms.generationOf(raft.term()));
    log.truncateAfter(common, position);
    raft.enterGeneration(Math.min(raft.commitIndex(), common));
    discard.rewind();
    askForEarlier(from, AFTER_HISTORY, common);
    host.needFlush();
  }

  private void store(ReplicaId from, SnapshotPart part) {
    if (part.sequence() == 0 && part.transferId() > transferId) {
      transferId = part.transferId();
      nextPart = 0;
    }
    if (part.transferId() != transferId || part.sequence() != nextPart) {
      return;
    }
    nextPart++;
    host.storage().stage(part);
    LogBase base = part.base();
    if (base == null) {
      answerOnceOnDisk(
          from, new RaftMessage.SnapshotPartStored(raft.term(), transferId, part.sequence()));
      return;
    }
    if (isInLeadersGeneration() && holds(base)) {
      // The log may go on past the base with entries that this replica has vouched for.
      host.storage().dropStaged();
      raft.commitTo(base.index());
      host.storage().saveHardState();
    } else {
      install(base);
    }
    verifiedIndex = Math.max(verifiedIndex, raft.commitIndex());
    accept(from, 0);
  }

  private boolean holds(LogBase base) {
    return base.index() <= raft.commitIndex() || log.termAt(base.index()) == base.term();
  }

  private void install(LogBase base) {
    if (discardOnSnapshot != null) {
      discardOnSnapshot.quarantine(Terms.generationOf(raft.term()));
      discardOnSnapshot = null;
    }
    log.reset(base);
    raft.enterGeneration(base.index());
    host.storage().installStaged(base);
  }
}
