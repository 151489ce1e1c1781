package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.store.IndexLoss;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Breaks machines, links, disks and clocks, and mends each after a while. */
final class Nemesis extends Client {
  private static final int MAX_WIPES = 4;

  /** About 50 years, which keeps a clock that is behind after 1970. */
  private static final int MAX_SKEW_SECONDS = 1_600_000_000;

  private final List<Hazard> faults;
  private final int pauseMillis;
  private final int longestMillis;
  private final List<Runnable> oldDisks = new ArrayList<>();
  private final int ambushPercent;
  private int ambushesLeft = 20;
  private int wipes;

  Nemesis(SimCluster cluster, Dice dice, Set<Hazard> hazards) {
    super(cluster, dice, "nemesis");
    faults = hazards.stream().filter(Hazard::isFault).toList();
    pauseMillis = dice.spread(400, 3000);
    ambushPercent = dice.oneOf(0, 10, 30);
    longestMillis = dice.oneOf(1000, 4000, 10_000);
  }

  @Override
  void start() {
    if (!faults.isEmpty()) {
      cluster.onTurningPoint(this::ambush);
      next();
    }
  }

  /** Ends every fault. Wiped disks stay wiped. */
  void mendAll() {
    stop();
    oldDisks.forEach(Runnable::run);
    cluster.heal();
    for (SimNode node : cluster.nodes()) {
      node.setPaused(false);
      node.disk().stall(0);
      node.disk().failReads(0);
      node.disk().setFreeBytes(SimDisk.USUAL_FREE_BYTES);
    }
    cluster.startAll();
  }

  /** Puts a wall clock right, or wrong by any amount. Sometimes all the others go with it. */
  void setClock(SimNode node) {
    long skewMillis = 1000L * dice.oneOf(-1, 0, 1) * dice.spread(1, MAX_SKEW_SECONDS);
    for (SimNode each : dice.percent(15) ? cluster.nodes() : List.of(node)) {
      cluster.trace.story(() -> "set the wall clock of " + each + " off by " + skewMillis);
      each.setWallSkew(skewMillis);
    }
  }

  private void next() {
    later(
        dice.percent(25) ? dice.spread(1, 100) : dice.between(1, 2 * pauseMillis),
        () -> {
          inject(dice.pick(faults), victim());
          next();
        });
  }

  /**
   * Elections and changes of membership are over in milliseconds, which chance would rarely hit.
   */
  private void ambush(SimNode node) {
    if (ambushesLeft > 0 && dice.percent(ambushPercent)) {
      ambushesLeft--;
      int roundMillis = 1 + (cluster.shape.networkMicros() + cluster.shape.syncMicros()) / 500;
      later(
          dice.between(0, roundMillis),
          () -> inject(dice.pick(faults), dice.percent(60) ? node : anyNode()));
    }
  }

  /** Leaders are where faults matter most. */
  private SimNode victim() {
    List<GroupHistory> groups = List.copyOf(cluster.invariants.histories());
    SimNode leader =
        groups.isEmpty() || dice.percent(50) ? null : cluster.leaderOf(dice.pick(groups).group);
    return leader != null ? leader : anyNode();
  }

  private SimNode anyNode() {
    return dice.pick(List.copyOf(cluster.nodes()));
  }

  private void inject(Hazard fault, SimNode node) {
    int millis = dice.percent(50) ? dice.spread(5, longestMillis) : dice.between(5, longestMillis);
    switch (fault) {
      case KILL -> {
        cluster.kill(node.id);
        restart(node, millis);
      }
      case POWER_LOSS -> {
        cluster.cutPower(node.id);
        restart(node, millis);
      }
      case BLACKOUT -> {
        for (SimNode each : cluster.nodes()) {
          cluster.cutPower(each.id);
          restart(each, dice.between(1, millis));
        }
      }
      case CLEAN_STOP -> {
        if (node.isRunning()) {
          node.onExit().add(() -> restart(node, millis));
          cluster.stop(node.id);
        }
      }
      case PAUSE -> {
        cluster.setPaused(node.id, true);
        later(millis, () -> cluster.setPaused(node.id, false));
      }
      case ISOLATION -> separate(List.of(node), millis);
      case SPLIT ->
          separate(dice.some(List.copyOf(cluster.nodes()), cluster.nodes().size() / 2), millis);
      case ONE_LINK -> {
        SimNode other = anyNode();
        cut(node, other, millis);
        cut(other, node, millis);
      }
      case ONE_WAY -> cutOneWay(node, millis);
      case LOST_MESSAGES -> loseMessages(node, dice.between(1, 10));
      case CONGESTION -> congest(node, anyNode(), millis);
      case STALLED_DISK -> cluster.stallDisk(node.id, millis);
      case FAILED_READS -> {
        cluster.trace.story(() -> "fail the reads of " + node + " for " + millis + " ms");
        node.disk().failReads(millis);
      }
      case FULL_DISK -> {
        SimDisk disk = node.disk();
        cluster.trace.story(() -> "fill the disk of " + node + " for " + millis + " ms");
        // The second leaves room for writes, but for few moves.
        disk.setFreeBytes(dice.oneOf(1 << 20, 1 << 20, (256 << 20) + 2048));
        cluster.time.afterMillis(millis, () -> disk.setFreeBytes(SimDisk.USUAL_FREE_BYTES));
      }
      case CLOCK_STEP -> setClock(node);
      case WIPED_DISK, OLD_DISK_RETURNS -> wipe(node, fault == Hazard.OLD_DISK_RETURNS, millis);
      default -> throw new IllegalArgumentException(fault + " is no fault");
    }
  }

  private void restart(SimNode node, int millis) {
    later(millis, () -> cluster.start(node.id));
  }

  private void separate(List<SimNode> side, int millis) {
    for (SimNode inside : side) {
      for (SimNode outside : cluster.nodes()) {
        if (!side.contains(outside)) {
          cut(inside, outside, millis);
          cut(outside, inside, millis);
        }
      }
    }
  }

  private void cutOneWay(SimNode node, int millis) {
    boolean deaf = dice.percent(50);
    for (SimNode other : dice.some(List.copyOf(cluster.nodes()), dice.oneOf(1, 2, 10))) {
      cut(deaf ? other : node, deaf ? node : other, millis);
    }
  }

  private void cut(SimNode from, SimNode to, int millis) {
    if (from == to) {
      return;
    }
    SimLink.State state = dice.percent(50) ? SimLink.State.HOLDING : SimLink.State.DROPPING;
    cluster.trace.story(() -> "cut " + from + " -> " + to + " for " + millis + " ms, " + state);
    from.linkTo(to).setState(state);
    later(millis, () -> from.linkTo(to).setState(SimLink.State.OPEN));
  }

  private void loseMessages(SimNode node, int times) {
    SimNode other = anyNode();
    SimLink link = dice.percent(50) ? node.linkTo(other) : other.linkTo(node);
    cluster.trace.story(() -> "break a connection between " + node + " and " + other);
    link.breakConnection();
    if (times > 1) {
      later(dice.spread(5, 300), () -> loseMessages(node, times - 1));
    }
  }

  private void congest(SimNode from, SimNode to, int millis) {
    int delayMillis = dice.spread(20, 3000);
    cluster.trace.story(
        () -> "delay " + from + " -> " + to + " by " + delayMillis + " ms for " + millis + " ms");
    from.linkTo(to).congest(delayMillis);
    later(millis, () -> from.linkTo(to).congest(0));
  }

  /** Some controller's disk always stays: with none, there is no cluster to come back to. */
  private void wipe(SimNode node, boolean returns, int millis) {
    if (wipes == MAX_WIPES || !oldDisks.isEmpty() || !anotherHoldsMetadata(node)) {
      return;
    }
    wipes++;
    if (!returns && dice.percent(50)) {
      cluster.salvage(node.id, dice.oneOf(0, 1, 3, 30), lostParts(node));
      restart(node, millis);
      return;
    }
    Runnable putBack = cluster.wipe(node.id);
    if (!returns) {
      restart(node, millis);
      return;
    }
    oldDisks.add(putBack);
    restart(node, dice.between(1, millis));
    later(
        millis + 1,
        () -> {
          oldDisks.remove(0).run();
          restart(node, 1);
        });
  }

  /**
   * What damage to both copies of an index takes: the rows, or the end of the log, of some slots.
   */
  private List<IndexLoss.Part> lostParts(SimNode node) {
    List<IndexLoss.Part> parts = new ArrayList<>();
    for (Replica replica : node.replicas()) {
      if (dice.percent(25)) {
        int lastIndex = (int) replica.raft().log().lastIndex();
        long firstLost = dice.percent(30) ? IndexLoss.EVERYTHING : dice.between(1, lastIndex + 1);
        parts.add(new IndexLoss.Part(replica.slot(), replica.slot(), firstLost));
      }
    }
    return parts;
  }

  private boolean anotherHoldsMetadata(SimNode victim) {
    for (SimNode node : cluster.nodes()) {
      Replica replica = node.replica(GroupId.CONTROLLER);
      if (node != victim
          && replica != null
          && replica.raft().membership().quorum().voters().contains(replica.raft().self())
          && replica.raft().log().durableIndex() > 1) {
        return true;
      }
    }
    return false;
  }
}
