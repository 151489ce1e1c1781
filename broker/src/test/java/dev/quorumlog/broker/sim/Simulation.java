package dev.quorumlog.broker.sim;

import java.io.PrintStream;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** One run: a seed picks a cluster, a workload and faults, and the result is audited. */
final class Simulation {
  private final Dice dice;
  private final Set<Hazard> hazards;
  private final SimCluster cluster;

  /** Hazards in {@code without} are left out, which helps to narrow a failure down. */
  Simulation(long seed, Set<Hazard> without, Trace.Detail detail, PrintStream out) {
    dice = new Dice(seed);
    hazards = Hazard.random(dice);
    hazards.removeAll(without);
    cluster = new SimCluster(Shape.random(dice), dice.fork(), detail, out);
  }

  static Simulation of(long seed) {
    return new Simulation(seed, Set.of(), Trace.Detail.NOTHING, System.out);
  }

  /** Runs to the end, or throws the first {@link Violation}. */
  Simulation run() {
    try {
      play();
      return this;
    } catch (RuntimeException e) {
      throw new Violation("nothing throws", e + " at " + place(e), e);
    }
  }

  SimCluster cluster() {
    return cluster;
  }

  Set<Hazard> hazards() {
    return hazards;
  }

  private void play() {
    cluster.trace.story(() -> cluster.shape + " " + hazards);
    Operator operator = new Operator(cluster, dice.fork(), hazards);
    Nemesis nemesis = new Nemesis(cluster, dice.fork(), hazards);
    Damager damager = new Damager(cluster, dice.fork(), hazards);
    cluster.setRough(true);
    for (SimNode node : cluster.nodes()) {
      if (dice.percent(50)) {
        nemesis.setClock(node);
      }
      cluster.time.afterMillis(dice.spread(1, 300), () -> cluster.start(node.id));
    }
    if (dice.percent(85)) {
      cluster.runFor(300);
      cluster.awaitReady();
    }
    operator.start();
    nemesis.start();
    damager.start();
    cluster.runFor(dice.between(5_000, 25_000));

    cluster.trace.story(() -> "the faults end");
    operator.stopAll();
    damager.stop();
    nemesis.mendAll();
    cluster.setRough(false);
    List<SimPartition> partitions = new Recovery(cluster, operator).await();
    new DamageAudit(cluster).run(partitions);
    for (SimPartition partition : partitions) {
      new Audit(cluster, partition).run();
    }
    operator.queues().forEach(queue -> queue.run(partitions));
    partitions.forEach(cluster.invariants.ages()::awaitExpiry);
  }

  private static String place(RuntimeException e) {
    return Arrays.stream(e.getStackTrace())
        .filter(frame -> frame.getClassName().startsWith("dev.quorumlog"))
        .findFirst()
        .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
        .orElse("an unknown place");
  }
}
