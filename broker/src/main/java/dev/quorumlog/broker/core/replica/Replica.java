package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.host.Health;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.internal.GroupName;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.ReplicaRecord;
import dev.quorumlog.raft.Arbiter;
import dev.quorumlog.raft.HardState;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.Position;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.raft.RaftHost;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.raft.RaftMessage;
import dev.quorumlog.raft.SendWindow;
import dev.quorumlog.raft.Target;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.Refusal;
import java.util.NavigableMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** This node's copy of one group: joins its Raft to the node, and feeds its state machine. */
public final class Replica implements RaftHost {
  /** How long an election may take before the group counts as having no quorum. */
  public static final int ELECTION_GRACE_MILLIS = 2000;

  private static final int COMMIT_DELAY_MILLIS = 10;

  private final Replicas owner;
  private final Services services;
  private final GroupId group;
  private final GroupName groupName;
  private final ReplicaStorage storage;
  private final LogClock clock;
  private final SendWindow window;
  private final ControllerLink controller;
  private final WriteQueue writes;
  private final LeaderState leaderState;
  private final Applier applier;
  private final Alarm alarm;
  private final Rewrites rewrites = new Rewrites(this);
  private final DoubtedTail doubts = new DoubtedTail(this);
  private final StateMachine machine;
  private final Raft raft;
  private Target target;
  private PartitionRecord assignment = PartitionRecord.getDefaultInstance();
  private boolean inSyncDoubted;
  private long history;
  private boolean queued;
  private boolean closed;

  Replica(Replicas owner, StoredReplica saved, StateMachine.Factory machines) {
    ReplicaRecord record = saved.record();
    this.owner = owner;
    services = owner.services();
    alarm = new Alarm(services.timers(), this::needFlush);
    groupName = record.getGroup();
    group = GroupId.of(groupName);
    target = services.metadata().target(group);

    storage = new ReplicaStorage(this, owner, saved);
    clock = new LogClock(this, owner.shared().uptime(), storage, record);
    window = owner.windows().viewFor(this);
    controller = new ControllerLink(this, owner.shared().controller());
    writes = new WriteQueue(this);
    leaderState = new LeaderState(this, owner.shared().memory(), owner.shared().elections());
    applier = new Applier(this, owner.shared().memory());

    machine = machines.create(this, saved);
    ReplicaId self =
        new ReplicaId(
            services.nodeId(),
            services.peers().self().getIncarnation(),
            record.getAssignmentEpoch());
    HardState state =
        new HardState(
            record.getTerm(),
            record.hasVote() ? Names.replica(record.getVote()) : null,
            Math.max(record.getCommitIndex(), machine.appliedIndex()),
            record.getGeneration());

    raft =
        new Raft(
            self, this, new RaftLog(storage, saved.outline(), saved.last(), saved.tail()), state);
    owner.repairs().resume(this, saved);
  }

  public GroupId group() {
    return group;
  }

  public Raft raft() {
    return raft;
  }

  public StateMachine machine() {
    return machine;
  }

  public LogClock clock() {
    return clock;
  }

  public Services services() {
    return services;
  }

  public DiskQueue disk() {
    return services.disk();
  }

  public Repairs repairs() {
    return owner.repairs();
  }

  public Rewrites rewrites() {
    return rewrites;
  }

  /** Whether its log has that entry, unless compaction has removed it. */
  public boolean stores(long index, long term) {
    long own = raft.log().termAt(index);
    return !closed
        && index >= machine.repairRules().firstIndex()
        && (own == term || (own == 0 && index <= raft.log().base().index()));
  }

  /** Where its entries and rows are. A snapshot moves them. */
  public long slot() {
    return storage.slot();
  }

  /** Changes whenever applied entries are undone or replaced, which outdates reads under way. */
  public long history() {
    return history;
  }

  /** Its leadership, if it leads and has applied all that earlier terms committed. */
  public @Nullable Leadership leadership() {
    Leadership leadership = leaderState.leadership();
    return leadership != null && leadership.isCurrent() ? leadership : null;
  }

  /** Whether another node is known to lead. */
  public boolean isLedElsewhere() {
    if (raft.leader() != null) {
      return !raft.isLeader();
    }
    int listed = services.directory().leaderOf(group);
    return listed >= 0 && listed != services.nodeId();
  }

  /**
   * Whether it leads under the in-sync rule, but reaches neither a replica that could take over nor
   * the controller that would say so. It can commit nothing meanwhile.
   */
  public boolean mayHaveBeenReplaced() {
    Leader leader = raft.leadership();
    return leader != null && leader.awaitsController() && !reachesController();
  }

  /** Whether an election has had its chance and given no working leader. */
  public boolean hasMissedElection() {
    return services.nowMillis() - ELECTION_GRACE_MILLIS >= leaderState.leaderlessSince()
        && !isLedElsewhere();
  }

  @Override
  public boolean canElectSuccessor() {
    return !raft.membership().quorum().usesInSyncSet()
        || services.directory().leaderOf(GroupId.CONTROLLER) >= 0;
  }

  public Explanations explain() {
    return new Explanations(this);
  }

  /** Replies, in order of asking, once the replica can take a write, or is known not to. */
  public void whenWritable(long deadline, Reply<Leadership> reply) {
    if (closed) {
      reply.refuse(explain().notLeader());
    } else {
      writes.submit(deadline, reply);
    }
  }

  /** Reads the store on a reader thread. */
  public <T> void read(Function<StoreReader, T> read, Consumer<T> then) {
    services.env().disk().read(read, then);
  }

  /** Reads the store once every change so far is in it. */
  public <T> void readSynced(Function<StoreReader, T> read, Consumer<T> then) {
    services.disk().afterSync(() -> read(read, then));
  }

  /** Gives the replica a new target, or tells it that nodes have come or gone. */
  public void aimFor(Target changed) {
    target = changed;
    raft.reconsider();
  }

  @Override
  public ReplicaStorage storage() {
    return storage;
  }

  @Override
  public Arbiter arbiter() {
    return controller;
  }

  @Override
  public SendWindow window() {
    return window;
  }

  @Override
  public Target target() {
    return target;
  }

  @Override
  public long nowMillis() {
    return services.nowMillis();
  }

  @Override
  public int random(int bound) {
    return services.env().random().nextInt(bound);
  }

  @Override
  public long bootOf(ReplicaId replica) {
    // The others have been told to do without a node whose disk is stuck.
    return services.health().isDiskStuck() ? 0 : services.peers().bootOf(replica);
  }

  @Override
  public boolean mayLead() {
    Health health = services.health();
    return !health.isStopping()
        && !health.isDiskStuck()
        && doubts.mayLead()
        && !applier.hasMetUnknown()
        && (!health.isStarting() || group.equals(GroupId.CONTROLLER));
  }

  @Override
  public long commitDelayMillis() {
    return group.equals(GroupId.CONTROLLER) ? 0 : COMMIT_DELAY_MILLIS;
  }

  @Override
  public long backlogMillis() {
    return owner.shared().elections().backlogMillis();
  }

  @Override
  public void send(ReplicaId to, RaftMessage message) {
    if (!closed) {
      services
          .outbox()
          .add(to.broker(), new PeerMessage.ForReplica(group, raft.self(), to, message));
    }
  }

  @Override
  public void needFlush() {
    if (!queued && !closed) {
      queued = true;
      owner.enqueue(this);
    }
  }

  @Override
  public void flushAt(long millis) {
    alarm.ringBy(millis);
  }

  @Override
  public String toString() {
    return services.metadata().label(group);
  }

  public boolean isClosed() {
    return closed;
  }

  public Applier applier() {
    return applier;
  }

  LeaderState leaderState() {
    return leaderState;
  }

  DoubtedTail doubts() {
    return doubts;
  }

  GroupName groupName() {
    return groupName;
  }

  PartitionRecord assignment() {
    return assignment;
  }

  boolean isInSyncDoubted() {
    return inSyncDoubted && (target.inSyncRule() || raft.membership().quorum().usesInSyncSet());
  }

  boolean isControllerLongGone() {
    return !reachesController()
        && services.nowMillis() - services.directory().leaderlessSince(GroupId.CONTROLLER)
            >= ELECTION_GRACE_MILLIS;
  }

  /** Follows the metadata of a partition or an offset group. */
  void readMetadata() {
    assignment = services.metadata().partition(group);
    inSyncDoubted = services.metadata().isInSyncDoubted(group);
    if (assignment.hasChosen() && Names.replica(assignment.getChosen()).equals(raft.self())) {
      raft.override(assignment.getGeneration());
      storage.dropPlan();
    }
    raft.fence(assignment.getGeneration());
    raft.leaveTermsBefore(services.metadata().firstTerm(group));
    aimFor(services.metadata().target(group));
  }

  void flush() {
    queued = false;
    if (closed) {
      return;
    }
    raft.flush();
    long now = services.nowMillis();
    leaderState.followRaft();
    applier.applyCommitted();
    clock.followLeader();
    leaderState.flush(now);
    writes.flush(now);

    controller.flush(now);
    machine.flush(now);
    applier.evictThrough(leaderState.leadership() == null ? machine.appliedIndex() : 0);
  }

  void restore(LogBase base, NavigableMap<String, ByteString> rows) {
    forgetHistory();
    machine.restore(base, rows);
  }

  void rewind(long index, Position position) {
    forgetHistory();
    machine.rewindTo(index, position);
  }

  /** Stops the replica. What it has on disk stays, unless it is also deleted. */
  void close(Refusal why, boolean delete) {
    closed = true;
    history++;
    raft.close();
    leaderState.close(why);
    writes.close(why);
    machine.close();
    alarm.cancel();
    storage.dropPlan();
    if (delete) {
      storage.delete();
    }
  }

  private boolean reachesController() {
    return services.peers().isLive(services.directory().leaderOf(GroupId.CONTROLLER));
  }

  private void forgetHistory() {
    leaderState.resign(explain().notLeader());
    history++;
    clock.forget();
    applier.reset();
  }
}
