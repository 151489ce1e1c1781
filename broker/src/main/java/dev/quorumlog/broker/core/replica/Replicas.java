package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.host.ControllerRequests;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.host.Elections;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.host.Slots;
import dev.quorumlog.broker.core.host.Uptime;
import dev.quorumlog.broker.core.quarantine.Quarantines;
import dev.quorumlog.internal.ReplicaRecord;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.LogOutline;
import dev.quorumlog.raft.Membership;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * All of a node's replicas: holds what they share, hands them their messages, and flushes busy
 * ones.
 */
public final class Replicas {

  /** One turn flushes no more, so that heartbeats and answers are not kept waiting by a burst. */
  private static final int FLUSHES_PER_TURN = 2000;

  /** Nor does it go on for longer, as it would while the JVM is cold or the machine is busy. */
  private static final int TURN_MILLIS = 20;

  private static final int MIN_FLUSHES_PER_TURN = 64;

  /** What only the replicas themselves use. */
  record Shared(
      Slots slots,
      Uptime uptime,
      TailMemory memory,
      ControllerRequests controller,
      Elections elections) {}

  private final Services services;
  private final StateMachine.Factory machines;
  private final ToLongFunction<NavigableMap<String, ByteString>> checkpoints;
  private final PeerWindows windows;
  private final Quarantines quarantines;
  private final Repairs repairs;
  private final Assignments assignments;
  private final Shared shared;
  private final Map<GroupId, Replica> byGroup = new LinkedHashMap<>();

  private final Deque<Replica> ready = new ArrayDeque<>();

  public Replicas(
      Services services,
      Calls calls,
      StoreReader store,
      StateMachine.Factory machines,
      ToLongFunction<NavigableMap<String, ByteString>> checkpoints) {
    this.checkpoints = checkpoints;
    this.services = services;

    this.machines = machines;
    NavigableMap<String, ByteString> catalog = store.rows(DiskQueue.CATALOG);
    shared =
        new Shared(
            new Slots(services.disk(), catalog),
            new Uptime(services, catalog, () -> !byGroup.isEmpty()),
            new TailMemory(services.disk(), services.env().heapBytes()),
            new ControllerRequests(services, calls),
            new Elections());
    windows = new PeerWindows(services);
    repairs = new Repairs(services, calls);
    assignments = new Assignments(services, this);
    quarantines = new Quarantines(services, shared.slots(), shared.controller(), catalog);
  }

  public @Nullable Replica get(GroupId group) {
    return byGroup.get(group);
  }

  public Collection<Replica> all() {
    return byGroup.values();
  }

  public Assignments assignments() {
    return assignments;
  }

  public PeerWindows windows() {
    return windows;
  }

  public Repairs repairs() {
    return repairs;
  }

  public Quarantines quarantines() {
    return quarantines;
  }

  /** Makes this node's replica of the controller's group. */
  public Replica createController(Membership founders) {
    return create(GroupId.CONTROLLER, 0, founders);
  }

  /** Some node, perhaps this one, has come, gone or changed its condition. */
  public void reconsider() {
    byGroup.values().forEach(replica -> replica.raft().reconsider());
    repairs.reconsider();
  }

  public void receive(PeerMessage.ForReplica message) {
    Replica replica = byGroup.get(message.group());
    if (replica != null && replica.raft().self().equals(message.to())) {
      replica.raft().receive(message.from(), message.message());
    }
  }

  /** Flushes replicas that have work, and says how many. */
  public int flush(int alreadyThisTurn, long turnBeganMillis) {
    int flushed = 0;
    while (!ready.isEmpty() && hasRoom(alreadyThisTurn + flushed, turnBeganMillis)) {
      ready.removeFirst().flush();
      flushed++;
    }
    return flushed;
  }

  public boolean hasWork() {
    return !ready.isEmpty();
  }

  Services services() {
    return services;
  }

  Shared shared() {
    return shared;
  }

  void enqueue(Replica replica) {
    // The node is not ready until it has a controller, which must not wait for thousands of others.
    if (replica.group().equals(GroupId.CONTROLLER)) {
      ready.addFirst(replica);
    } else {
      ready.add(replica);
    }
  }

  private boolean hasRoom(int flushed, long turnBeganMillis) {
    return flushed < MIN_FLUSHES_PER_TURN
        || (flushed < FLUSHES_PER_TURN && services.nowMillis() - turnBeganMillis < TURN_MILLIS);
  }

  Replica create(GroupId group, int epoch, Membership founders) {
    ReplicaRecord record =
        ReplicaRecord.newBuilder()
            .setGroup(group.toName())
            .setAssignmentEpoch(epoch)
            .setSlot(shared.slots().allocate())
            .build();
    LogOutline outline = LogOutline.of(LogBase.start(founders));
    Replica replica = open(StoredReplica.empty(record, outline));
    replica.storage().saveOutline(outline);
    return replica;
  }

  StoredReplica read(StoreReader store, ReplicaRecord record) {
    return StoredReplica.read(store, record, checkpoints);
  }

  Replica open(StoredReplica saved) {
    Replica replica = new Replica(this, saved, machines);
    byGroup.put(replica.group(), replica);
    replica.needFlush();
    return replica;
  }

  void remove(GroupId group) {
    byGroup.remove(group);
  }
}
