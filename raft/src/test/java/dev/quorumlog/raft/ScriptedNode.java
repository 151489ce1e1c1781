package dev.quorumlog.raft;

import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** The host of one replica in a {@link Scenario}. */
final class ScriptedNode implements RaftHost, SendWindow {
  static final int COMMIT_DELAY_MILLIS = 5;

  final ReplicaId id;
  final ScriptedDisk disk;
  Raft raft;
  long boot;
  long wakeAt = Long.MAX_VALUE;
  long backlogMillis;
  long windowBytes = Long.MAX_VALUE;

  private final Scenario scenario;
  private final Random random;
  private final Map<Integer, Long> bytesInFlight = new TreeMap<>();
  private boolean flushWanted;

  ScriptedNode(Scenario scenario, ReplicaId id, Membership founders) {
    this.scenario = scenario;
    this.id = id;
    random = new Random(id.broker());
    disk = new ScriptedDisk(() -> raft, founders);
  }

  void start() {
    boot++;
    bytesInFlight.clear();
    raft = new Raft(id, this, disk.recover(), disk.state);
    flushWanted = true;
  }

  /** Does what is due, and says whether anything was. */
  boolean work() {
    if (raft == null) {
      return false;
    }
    if (!flushWanted && wakeAt > nowMillis()) {
      return disk.work();
    }
    flushWanted = false;
    wakeAt = Long.MAX_VALUE;
    raft.flush();
    return true;
  }

  long bytesInFlightTo(ReplicaId replica) {
    return bytesInFlight.getOrDefault(replica.broker(), 0L);
  }

  @Override
  public RaftStorage storage() {
    return disk;
  }

  @Override
  public Arbiter arbiter() {
    return scenario.controller.seenBy(id);
  }

  @Override
  public SendWindow window() {
    return this;
  }

  @Override
  public Target target() {
    return scenario.target;
  }

  @Override
  public long nowMillis() {
    return scenario.now;
  }

  @Override
  public int random(int bound) {
    return random.nextInt(bound);
  }

  @Override
  public long bootOf(ReplicaId replica) {
    return scenario.bootSeenBy(id, replica);
  }

  @Override
  public boolean canElectSuccessor() {
    return true;
  }

  @Override
  public boolean mayLead() {
    return true;
  }

  @Override
  public long backlogMillis() {
    return backlogMillis;
  }

  @Override
  public long commitDelayMillis() {
    return COMMIT_DELAY_MILLIS;
  }

  @Override
  public void send(ReplicaId to, RaftMessage message) {
    scenario.send(new Scenario.Sent(id, to, message));
  }

  @Override
  public void needFlush() {
    flushWanted = true;
  }

  @Override
  public void flushAt(long millis) {
    wakeAt = Math.min(wakeAt, millis);
  }

  @Override
  public boolean admits(int broker, Traffic traffic) {
    return bytesInFlight.getOrDefault(broker, 0L) < windowBytes;
  }

  @Override
  public void take(int broker, Traffic traffic, long bytes) {
    bytesInFlight.merge(broker, bytes, Long::sum);
  }

  @Override
  public void sent(int broker, Traffic traffic, long bytes) {}

  @Override
  public void release(int broker, Traffic traffic, long bytes) {
    bytesInFlight.merge(broker, -bytes, Long::sum);
    flushWanted = true;
  }
}
