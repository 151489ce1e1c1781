package dev.quorumlog.raft;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.raft.RaftMessage.Vote;
import dev.quorumlog.raft.RaftMessage.VoteRequest;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One replica of one group: its term, vote and commit index, and the rules that hold in every role.
 * Inputs only change state; the host calls {@link #flush} after a batch of them, which is when a
 * leader sends entries, so that they travel together.
 */
public final class Raft {
  private final ReplicaId self;
  private final RaftHost host;
  private final RaftLog log;
  private long term;
  private @Nullable ReplicaId vote;
  private long commitIndex;
  private long storedCommitIndex;
  private int generation;
  private Role role;

  /** A replica as it is on disk. The host must flush it once it is made. */
  public Raft(ReplicaId self, RaftHost host, RaftLog log, HardState state) {
    this.self = self;
    this.host = host;
    this.log = log;
    term = state.term();
    vote = state.vote();
    commitIndex = state.commitIndex();
    storedCommitIndex = commitIndex;
    generation = state.generation();
    role = Follower.atStart(this);
  }

  public ReplicaId self() {
    return self;
  }

  public RaftLog log() {
    return log;
  }

  public long term() {
    return term;
  }

  public long commitIndex() {
    return commitIndex;
  }

  /** The latest generation whose history this log is known to be part of. */
  public int generation() {
    return generation;
  }

  /** The state to store. The commit index in it counts as stored from here on. */
  public HardState takeHardState() {
    storedCommitIndex = commitIndex;
    return new HardState(term, vote, commitIndex, generation);
  }

  public Membership membership() {
    return log.membership().membership();
  }

  /** The leader of this term, if it is known and alive. */
  public @Nullable ReplicaId leader() {
    return role.leader();
  }

  public boolean isLeader() {
    return role instanceof Leader;
  }

  /** This replica's leadership of the current term, if it has it. */
  public @Nullable Leader leadership() {
    return role instanceof Leader leader ? leader : null;
  }

  /**
   * Whether the replica has heard of a generation that its membership is not from. Its old
   * membership must never elect anybody in the new generation's terms.
   */
  public boolean isFenced() {
    return Terms.generationOf(term) != log.membership().generation();
  }

  /** Takes a message from another replica of the group. */
  public void receive(ReplicaId from, RaftMessage message) {
    host.needFlush();
    if (message instanceof VoteRequest request) {
      answer(from, request);
      return;
    }
    boolean echoesOurTerm = message instanceof Vote answer && answer.trial() && answer.granted();
    if (!echoesOurTerm) {
      observeTerm(message.term());
    }
    if (message instanceof Vote answer) {
      if (role instanceof Candidate candidate) {
        candidate.count(from, answer);
      }
    } else if (isFromFollower(message)) {
      if (message.term() == term && role instanceof Leader leader) {
        leader.receive(from, message);
      }
    } else if (message.term() < term) {
      host.send(from, new RaftMessage.Rejected(term, RaftMessage.Need.EARLIER_ENTRIES, 0, 0, 0));
    } else {
      checkState(!isLeader(), "%s and %s both lead term %s", self, from, term);
      Follower follower = role instanceof Follower current ? current : become(new Follower(this));
      follower.receive(from, message);
    }
  }

  /** Does all that is due. */
  public void flush() {
    Role flushed;
    do {
      flushed = role;
      flushed.flush(host.nowMillis());
    } while (flushed != role);
    log.whenNewEntriesAreDurable(host::needFlush);
  }

  /** Some node has come or gone, or the target has changed. */
  public void reconsider() {
    role.reconsider();
    host.needFlush();
  }

  /** Messages to a node may have been lost. */
  public void linkReset(int broker) {
    if (role instanceof Leader leader) {
      leader.linkReset(broker);
    }
  }

  /** A node says that it does not lead the group in that term or any earlier one. */
  public void resigned(int broker, long reportedTerm) {
    ReplicaId leader = leader();
    if (leader != null && leader.broker() == broker && reportedTerm >= term) {
      forgetLeader();
    }
  }

  /** Stops taking part in any generation before this one. */
  public void fence(int newGeneration) {
    observeTerm(Terms.firstOf(newGeneration));
  }

  /**
   * Starts a generation with this log as its history and this replica as its only voter. The caller
   * must make sure that no other replica is given the same generation. Does nothing a second time.
   */
  public void override(int newGeneration) {
    if (generation >= newGeneration || Terms.generationOf(term) > newGeneration) {
      return;
    }
    fence(newGeneration);
    enterGeneration(commitIndex);
    log.confirmAll();
    Membership alone = Membership.of(new Quorum.Majority(ImmutableSortedSet.of(self)));
    log.append(
        new Entry(
            log.lastIndex() + 1, term, Entry.Kind.MEMBERSHIP, log.lastPosition(), alone.encode()));
    // The election syncs that entry before anybody sees it.
    become(new Follower(this));
  }

  /** Whether no entry from an index on can have been committed, if these replicas never had it. */
  public boolean isUncommittedWithout(long index, Set<ReplicaId> neverHad) {
    return index > commitIndex
        && log.membershipsFrom(index).stream()
            .allMatch(members -> members.quorum().isMetBy(neverHad::contains, List.of()));
  }

  /** Takes no more entries from the leaders of any term below this one. */
  public void leaveTermsBefore(long newTerm) {
    if (Terms.generationOf(newTerm) == Terms.generationOf(term)) {
      observeTerm(newTerm);
    }
  }

  /**
   * Drops a doubted entry and all after it, if that is safe. A leader of an earlier term may still
   * count this replica's copy, so the witnesses must have left those terms first.
   *
   * @param before the position before the entry
   * @param neverHad replicas that lacked the entry when they were in {@code witnessedTerm} or later
   * @return whether it was dropped
   */
  public boolean dropDoubted(
      long index, Position before, long witnessedTerm, Set<ReplicaId> neverHad) {
    boolean safe =
        term == witnessedTerm
            && role instanceof Follower
            && log.firstDoubtedAfter(commitIndex) == index
            && isUncommittedWithout(index, neverHad);
    if (safe) {
      log.truncateAfter(index - 1, before);
      host.needFlush();
    }
    return safe;
  }

  /** Ends the replica's part in the group, before it is deleted. */
  public void close() {
    become(new Follower(this));
  }

  RaftHost host() {
    return host;
  }

  long storedCommitIndex() {
    return storedCommitIndex;
  }

  boolean isIn(Role current) {
    return role == current;
  }

  <R extends Role> R become(R next) {
    role.end();
    role = next;
    host.needFlush();
    return next;
  }

  void observeTerm(long seen) {
    if (seen > term) {
      term = seen;
      vote = null;
      host.storage().saveHardState();
      become(Follower.duringElection(this));
    }
  }

  /** Takes a new term and votes for itself in it. */
  void standIn(long newTerm) {
    checkState(Terms.generationOf(newTerm) == generation, "term %s is out of range", newTerm);
    term = newTerm;
    vote = self;
    host.storage().saveHardState();
  }

  void commitTo(long index) {
    checkState(index <= log.lastIndex(), "commit %s is past the log's end", index);
    if (index > commitIndex) {
      commitIndex = index;
      host.needFlush();
    }
  }

  /** The log is now part of the history of the current term's generation. */
  void enterGeneration(long keptCommitIndex) {
    generation = Terms.generationOf(term);
    commitIndex = keptCommitIndex;
    host.storage().saveHardState();
  }

  boolean isLive(ReplicaId replica) {
    return replica.equals(self) || host.bootOf(replica) != 0;
  }

  boolean canStand() {
    Quorum quorum = membership().quorum();
    return host.mayLead()
        && !isFenced()
        && !Terms.isLast(term)
        && quorum.voters().contains(self)
        && quorum.isElectedBy(this::isLive);
  }

  private void answer(ReplicaId from, VoteRequest request) {
    if (from.equals(leader()) && request.term() > term) {
      forgetLeader();
    }
    boolean loyal = leader() != null && !request.handover();
    if (role instanceof Leader leader && loyal) {
      leader.remind(from);
    }
    if (!request.trial() && !loyal) {
      observeTerm(request.term());
    }
    boolean free =
        request.term() > term || (request.term() == term && (vote == null || vote.equals(from)));
    boolean granted =
        !loyal && free && Terms.generationOf(request.term()) == generation && isAsComplete(request);
    if (granted && role instanceof Follower follower) {
      follower.yieldToCandidate();
    }
    if (!granted || request.trial()) {
      host.send(from, new Vote(granted ? request.term() : term, request.trial(), granted));
      return;
    }
    vote = from;
    if (role instanceof Candidate) {
      become(Follower.duringElection(this));
    }
    host.storage().saveHardState();
    host.storage().afterSync(() -> host.send(from, new Vote(request.term(), false, true)));
  }

  private boolean isAsComplete(VoteRequest request) {
    return request.lastTerm() > log.lastTerm()
        || (request.lastTerm() == log.lastTerm() && request.lastIndex() >= log.lastIndex());
  }

  private void forgetLeader() {
    if (role instanceof Follower follower) {
      follower.forgetLeader();
      host.needFlush();
    }
  }

  private static boolean isFromFollower(RaftMessage message) {
    return message instanceof RaftMessage.Accepted
        || message instanceof RaftMessage.Rejected
        || message instanceof RaftMessage.SnapshotPartStored;
  }
}
