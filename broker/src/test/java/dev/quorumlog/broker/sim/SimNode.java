package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.Clock;
import dev.quorumlog.broker.contract.env.Environment;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.env.Network;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.core.node.Node;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.Heartbeat;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Consumer;

/** One machine: its disk, its clocks, its links, and the process that runs on it, if any. */
final class SimNode {
  private static final long WALL_START_MILLIS = 1_700_000_000_000L;
  private static final int MAX_BATCHING_MICROS = 200;

  final int id;

  private final SimCluster cluster;
  private final NodeSettings settings;
  private final Dice dice;
  private final Map<Integer, SimLink> links = new TreeMap<>();
  private final Deque<Consumer<Node>> inbox = new ArrayDeque<>();
  private final Set<Runnable> onExit = new LinkedHashSet<>();
  private SimDisk disk;
  private Node process;
  private int boots;
  private int stoppingBoot;
  private long bootId;
  private long steadyOriginMillis;
  private long wallSkewMillis;
  private long wakeAtMicros;
  private boolean stepScheduled;
  private boolean paused;
  private boolean mayRefuseToRun;

  SimNode(SimCluster cluster, int id, Dice dice) {
    this.cluster = cluster;
    this.id = id;
    this.dice = dice;
    settings = cluster.shape.settingsOf(id);
    disk = cluster.newDisk(this);
  }

  SimLink linkTo(SimNode other) {
    return links.computeIfAbsent(other.id, key -> new SimLink(cluster, this, other, dice.fork()));
  }

  SimDisk disk() {
    return disk;
  }

  /** Puts another disk into the stopped machine. */
  void mount(SimDisk replacement) {
    if (isRunning()) {
      throw new IllegalStateException(this + " is running");
    }
    disk = replacement;
  }

  boolean isRunning() {
    return process != null;
  }

  boolean isReady() {
    return process != null && process.isReady() && stoppingBoot != boots;
  }

  /** Changes whenever a process starts or ends. */
  int boots() {
    return boots;
  }

  Collection<Replica> replicas() {
    return process == null ? List.of() : process.replicas();
  }

  Replica replica(GroupId group) {
    for (Replica replica : replicas()) {
      if (replica.group().equals(group)) {
        return replica;
      }
    }
    return null;
  }

  long steadyNanos() {
    return steadyOriginMillis * 1_000_000 + cluster.time.nowMicros() * 1000;
  }

  long wallMillis() {
    return WALL_START_MILLIS + cluster.time.nowMillis() + wallSkewMillis;
  }

  void setWallSkew(long millis) {
    wallSkewMillis = millis;
  }

  /** From now on it is no violation if the node ends its own process. */
  void allowRefusalToRun() {
    mayRefuseToRun = true;
  }

  /** Actions to run when the process ends; its owner removes one that it no longer needs. */
  Set<Runnable> onExit() {
    return onExit;
  }

  void start() {
    if (isRunning()) {
      return;
    }
    boots++;
    bootId = 0;

    wakeAtMicros = Long.MAX_VALUE;
    steadyOriginMillis = dice.spread(1, 100_000_000) - cluster.time.nowMillis();
    Environment environment =
        new Environment(
            new Clocks(),
            new Links(),
            disk.open(),
            new SplittableRandom(dice.anyLong()),
            cluster.shape.heapBytes(),
            "simulated",
            List::of);
    process = new Node(settings, disk.store.identity(), disk.store, environment);
    cluster.invariants.inputHandled(this);
    for (SimNode other : cluster.nodes()) {
      other.linkTo(this).reconnect();
    }
    scheduleStep();
  }

  /** Ends the process. After a power loss, nobody is told. */
  void exit(boolean powerLoss) {
    if (!isRunning()) {
      return;
    }
    process = null;
    boots++;
    inbox.clear();
    paused = false;
    stepScheduled = false;
    disk.crash(powerLoss);
    cluster.invariants.processEnded(this);
    for (SimNode other : cluster.nodes()) {
      linkTo(other).senderExited(bootId, !powerLoss);
      other.linkTo(this).breakConnection();
    }
    List<Runnable> actions = List.copyOf(onExit);
    onExit.clear();
    actions.forEach(Runnable::run);
  }

  /** Hands leaderships over and then exits, as on SIGTERM. */
  void stop() {
    int boot = boots;
    stoppingBoot = boot;
    Runnable exit =
        () -> {
          if (boots == boot) {
            cluster.trace.story(() -> this + " has stopped");
            exit(false);
          }
        };
    input(node -> node.stop(() -> cluster.time.afterMicros(dice.spread(100, 50_000), exit)));
  }

  void setPaused(boolean isPaused) {
    paused = isPaused && isRunning();
    if (isRunning()) {
      scheduleStep();
    }
  }

  /** Queues an input for the node's loop. It is lost if no process runs. */
  void input(Consumer<Node> input) {
    if (isRunning()) {
      inbox.add(input);
      scheduleStep();
    }
  }

  private void scheduleStep() {
    if (stepScheduled || paused) {
      return;
    }
    stepScheduled = true;
    int boot = boots;
    cluster.time.afterMicros(
        dice.between(1, MAX_BATCHING_MICROS),
        () -> {
          if (boots == boot) {
            stepScheduled = false;
            step();
          }
        });
  }

  private void step() {
    if (paused) {
      return;
    }
    cluster.trace.mix(id * 1000L + inbox.size());
    for (int left = inbox.size(); left > 0; left--) {
      inbox.remove().accept(process);
      cluster.invariants.inputHandled(this);
    }
    long dueMillis = process.flush();
    cluster.invariants.inputHandled(this);
    String fatal = process.fatal();
    if (fatal == null) {
      wakeAt(dueMillis);
      return;
    }
    if (!mayRefuseToRun) {
      throw new Violation("a healthy node keeps running", this + " ended with: " + fatal);
    }
    cluster.trace.story(() -> this + " refuses to run: " + fatal);
    exit(false);
  }

  private void wakeAt(long dueMillis) {
    long waitMillis =
        Math.min(dueMillis - steadyOriginMillis - cluster.time.nowMillis(), 3_600_000);
    long atMicros =
        Math.max((cluster.time.nowMillis() + waitMillis) * 1000, cluster.time.nowMicros() + 50);
    if (wakeAtMicros > cluster.time.nowMicros() && wakeAtMicros <= atMicros) {
      return;
    }
    wakeAtMicros = atMicros;
    int boot = boots;
    cluster.time.at(
        atMicros,
        () -> {
          if (boots == boot && wakeAtMicros == atMicros) {
            step();
          }
        });
  }

  @Override
  public String toString() {
    return "n" + id;
  }

  private final class Clocks implements Clock {
    @Override
    public long nowMillis() {
      return steadyOriginMillis + cluster.time.nowMillis();
    }

    @Override
    public long wallMillis() {
      return SimNode.this.wallMillis();
    }
  }

  private final class Links implements Network {
    @Override
    public void connect(int node, String address) {
      linkTo(cluster.node(node)).setDialled(true);
    }

    @Override
    public void disconnect(int node) {
      linkTo(cluster.node(node)).setDialled(false);
    }

    @Override
    public void heartbeat(int node, Heartbeat heartbeat) {
      bootId = heartbeat.getBootId();
      linkTo(cluster.node(node)).heartbeat(heartbeat);
    }

    @Override
    public void send(int node, List<PeerMessage> messages) {
      linkTo(cluster.node(node)).send(messages);
    }
  }
}
