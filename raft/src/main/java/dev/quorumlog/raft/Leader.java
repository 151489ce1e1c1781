package dev.quorumlog.raft;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.ImmutableList;
import com.google.protobuf.ByteString;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Leads one term: appends, replicates, commits, and steers the group toward its target. */
public final class Leader implements Role {
  /** How often the followers' health is looked at while any of them is behind. */
  private static final int REVIEW_MILLIS = 200;

  /** How long a new leader waits to hear from live followers before it counts them out. */
  private static final int SETTLE_MILLIS = 1000;

  private static final int HANDOVER_MILLIS = 1000;

  private final Raft raft;
  private final RaftHost host;
  private final RaftLog log;
  private final long term;
  private final long firstIndex;
  private final long electedAt;
  private final InSyncSet inSyncSet;
  private final List<Progress> followers = new ArrayList<>(2);
  private ImmutableList<ReplicaId> isr = ImmutableList.of();
  private long reviewAt;
  private boolean reviewAgain;
  private long round;
  private boolean roundWanted;
  private long snapshotsStarted;
  private @Nullable Progress successor;
  private long handoverDeadline;
  private boolean successorTold;

  Leader(Raft raft, Arbiter.@Nullable Answer grant) {
    this.raft = raft;
    host = raft.host();
    log = raft.log();
    term = raft.term();
    firstIndex = log.lastIndex() + 1;
    electedAt = host.nowMillis();
    inSyncSet = new InSyncSet(raft, grant);
  }

  void start() {
    trackMembers();
    if (firstIndex == 1) {
      // So that a replica which joins later learns the founders from the log.
      changeMembership(raft.membership());
    } else {
      append(Entry.Kind.NOOP, log.lastPosition(), ByteString.EMPTY);
    }
  }

  /** Whether it has committed in its own term, and so knows all that earlier terms committed. */
  public boolean isReady() {
    return raft.commitIndex() >= firstIndex;
  }

  /** Whether every live follower has had its chance to join {@link #isr}. */
  public boolean isSettled() {
    return host.nowMillis() >= electedAt + SETTLE_MILLIS
        || followers.stream().noneMatch(follower -> follower.isLive() && !follower.isInSync());
  }

  /** Whether it is handing over, and so takes no entries. */
  public boolean isHandingOver() {
    return successor != null;
  }

  /** The voters that are live and caught up, this one included. */
  public ImmutableList<ReplicaId> isr() {
    return isr;
  }

  /** Whether a commit has to wait for the controller to drop a replica from the in-sync set. */
  public boolean awaitsController() {
    return quorum().usesInSyncSet() && !inSyncSet.counted().stream().allMatch(raft::isLive);
  }

  /** Appends an entry and returns it. */
  public Entry propose(Entry.Kind kind, Position position, ByteString payload) {
    checkState(raft.isIn(this) && !isHandingOver() && kind != Entry.Kind.MEMBERSHIP);
    return append(kind, position, payload);
  }

  /** The highest index that is committed and on the disks of at least this many voters. */
  public long heldIndex(int copies) {
    long[] matches = new long[followers.size() + 1];
    matches[0] = log.durableIndex();
    for (int i = 0; i < followers.size(); i++) {
      Progress follower = followers.get(i);
      matches[i + 1] = follower.isVoter() ? follower.matchIndex() : 0;
    }
    Arrays.sort(matches);
    return copies > matches.length
        ? 0
        : Math.min(raft.commitIndex(), matches[matches.length - copies]);
  }

  /** The highest applied index that the live followers which are in sync all hold. */
  public long replicatedIndex() {
    long index = Math.min(raft.commitIndex(), log.durableIndex());
    for (Progress follower : followers) {
      if (follower.isInSync()) {
        index = Math.min(index, follower.matchIndex());
      }
    }
    return index;
  }

  /** How far each follower has got, for reports. */
  public List<Progress> followers() {
    return ImmutableList.copyOf(followers);
  }

  /** Starts proving that this replica still leads, and returns the round to wait for. */
  public long startRound() {
    roundWanted = true;
    host.needFlush();
    return round + 1;
  }

  /** The latest round that a quorum has answered. */
  public long confirmedRound() {
    return quorum()
        .reached(
            replica -> {
              Progress follower = find(replica);
              return follower != null ? follower.answeredRound() : round;
            },
            inSyncSet.counted());
  }

  /** Starts handing over to a follower. False if that one cannot take over now. */
  public boolean handOverTo(ReplicaId replica) {
    Progress follower = find(replica);
    if (follower == null || !isr.contains(replica) || !isReady()) {
      return false;
    }
    if (successor == null) {
      successor = follower;
      successorTold = false;
      handoverDeadline = host.nowMillis() + HANDOVER_MILLIS;
      host.needFlush();
    }
    return true;
  }

  /**
   * Whether the voters are those of the target, in a committed membership, and have enough copies
   * among them that those on earlier voters can go.
   */
  public boolean hasReachedTarget() {
    Membership membership = raft.membership();
    Target target = host.target();
    return isMembershipCommitted()
        && !membership.isJoint()
        && membership.targetVersion() == target.version()
        && quorum().voters().size() == target.voters().size()
        && quorum().voters().containsAll(target.voters())
        && heldIndex(target.minCopies()) >= log.membership().index();
  }

  @Override
  public ReplicaId leader() {
    return raft.self();
  }

  @Override
  public void reconsider() {
    followers.forEach(Progress::checkBoot);
    reviewSoon();
  }

  @Override
  public void flush(long now) {
    commit();
    if (now >= reviewAt) {
      review(now);
      if (!raft.isIn(this)) {
        return;
      }
      commit();
    }
    if (roundWanted) {
      roundWanted = false;
      round++;
    }
    handOver(now);
    // While the membership changes, no follower's log may outrun this one's through a crash: a
    // replica that may not lead could then be the only one whose log can win the votes.
    boolean stable = !raft.membership().isJoint() && isMembershipCommitted();
    long sendThrough = stable ? log.lastIndex() : log.durableIndex();
    for (Progress follower : followers) {
      follower.flush(now, sendThrough, round);
    }
    if (reviewAt != Long.MAX_VALUE) {
      host.flushAt(reviewAt);
    }
  }

  @Override
  public void end() {
    followers.forEach(Progress::close);
  }

  void receive(ReplicaId from, RaftMessage message) {
    Progress follower = find(from);
    if (follower != null && follower.isLive()) {
      follower.receive(message);
      if (!follower.isInSync() || !follower.isVoter() || inSyncSet.isWaitingFor(from)) {
        reviewSoon();
      }
    }
  }

  /** A member is standing for election, so it has lost track of this leader. */
  void remind(ReplicaId replica) {
    Progress follower = find(replica);
    if (follower != null) {
      follower.ping();
    }
  }

  void linkReset(int broker) {
    for (Progress follower : followers) {
      if (follower.replica().broker() == broker) {
        follower.probe();
        host.needFlush();
      }
    }
  }

  void reviewSoon() {
    reviewAt = 0;
    host.needFlush();
  }

  /** For a step that waits for something of which no follower will bring news. */
  void reviewLater() {
    reviewAgain = true;
  }

  long firstIndex() {
    return firstIndex;
  }

  long nextTransferId() {
    return ++snapshotsStarted;
  }

  @Nullable Progress find(ReplicaId replica) {
    for (Progress follower : followers) {
      if (follower.replica().equals(replica)) {
        return follower;
      }
    }
    return null;
  }

  void changeMembership(Membership membership) {
    append(Entry.Kind.MEMBERSHIP, log.lastPosition(), membership.encode());
    trackMembers();
  }

  private Entry append(Entry.Kind kind, Position position, ByteString payload) {
    long now = host.nowMillis();
    for (Progress follower : followers) {
      follower.beforeAppend(now);
    }
    Entry entry = new Entry(log.lastIndex() + 1, term, kind, position, payload);
    log.append(entry);
    host.storage().saveHardState();
    host.needFlush();
    reviewAt = Math.min(reviewAt, now + REVIEW_MILLIS);
    return entry;
  }

  private void trackMembers() {
    Set<ReplicaId> members = raft.membership().members();
    for (Progress follower : List.copyOf(followers)) {
      if (!members.contains(follower.replica())) {
        follower.close();
        followers.remove(follower);
      }
    }
    Set<ReplicaId> voters = quorum().voters();
    for (ReplicaId member : members) {
      if (!member.equals(raft.self())) {
        Progress follower = find(member);
        if (follower == null) {
          follower = new Progress(raft, this, member);
          followers.add(follower);
        }
        follower.setVoter(voters.contains(member));
      }
    }
  }

  private Quorum quorum() {
    return raft.membership().quorum();
  }

  private boolean isMembershipCommitted() {
    return log.membership().index() <= raft.commitIndex();
  }

  private long durableIndexOf(ReplicaId replica) {
    Progress follower = find(replica);
    if (follower != null) {
      return follower.matchIndex();
    }
    return replica.equals(raft.self()) ? log.durableIndex() : 0;
  }

  private void commit() {
    if (raft.commitIndex() == log.lastIndex()) {
      return;
    }
    long index = quorum().reached(this::durableIndexOf, inSyncSet.counted());
    // Copies alone do not make an earlier term's entry safe; an entry of this term above it does.
    if (index > raft.commitIndex() && index >= firstIndex) {
      if (!isReady() || !isMembershipCommitted()) {
        reviewSoon();
      }
      raft.commitTo(index);
    }
  }

  private void review(long now) {
    Target target = host.target();
    boolean quiet = raft.commitIndex() == log.lastIndex();
    for (Progress follower : followers) {
      follower.review(now, target.lagMillis());
      quiet &= !follower.isLive() || follower.matchIndex() == log.lastIndex();
    }
    // A leader that is itself the one in trouble must not drop the others from the in-sync set.
    boolean failing = host.bootOf(raft.self()) == 0;
    if (failing || !quorum().isElectedBy(replica -> isReachable(replica, now))) {
      raft.become(new Follower(raft));
      return;
    }
    inSyncSet.review(this, now);
    updateIsr();
    if (isReady() && isMembershipCommitted() && !isHandingOver()) {
      new Steering(raft, this, inSyncSet).step();
    }
    quiet &= raft.commitIndex() == log.lastIndex() && !inSyncSet.isChanging() && !isHandingOver();
    if (quiet && raft.commitIndex() > raft.storedCommitIndex()) {
      host.storage().saveHardState();
    }
    reviewAt = quiet && !reviewAgain ? Long.MAX_VALUE : now + REVIEW_MILLIS;
    reviewAgain = false;
  }

  private boolean isReachable(ReplicaId replica, long now) {
    Progress follower = find(replica);
    return follower == null || follower.isResponsive(now);
  }

  private void updateIsr() {
    ImmutableList.Builder<ReplicaId> current = ImmutableList.builder();
    for (ReplicaId voter : quorum().voters()) {
      Progress follower = find(voter);
      boolean counts = !quorum().usesInSyncSet() || inSyncSet.accepted().contains(voter);
      if (follower == null || (follower.isInSync() && counts)) {
        current.add(voter);
      }
    }
    ImmutableList<ReplicaId> built = current.build();
    if (!built.equals(isr)) {
      isr = built;
    }
  }

  private void handOver(long now) {
    if (successor == null) {
      return;
    }
    if (now >= handoverDeadline || !successor.isLive()) {
      successor = null;
      reviewAt = Math.min(reviewAt, now + REVIEW_MILLIS);
      return;
    }
    // Waiting for every in-sync copy lets each write under way be answered first.
    if (!successorTold && replicatedIndex() == log.lastIndex() && successor.isInSync()) {
      successorTold = true;
      host.send(successor.replica(), new RaftMessage.TakeOver(term));
    }
    host.flushAt(handoverDeadline);
  }
}
