package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.GroupId;

/** A part of the workload. It acts on timers and replies until it is stopped. */
abstract class Client {
  final SimCluster cluster;
  final Dice dice;
  final Connection connection;

  private boolean stopped;

  Client(SimCluster cluster, Dice dice, String name) {
    this.cluster = cluster;
    this.dice = dice;
    connection =
        new Connection(cluster, name, dice.spread(100, 5000), dice.oneOf(1000, 3000, 10_000));
  }

  abstract void start();

  final void stop() {
    stopped = true;
  }

  final boolean isStopped() {
    return stopped;
  }

  final void later(int millis, Runnable action) {
    cluster.time.afterMillis(
        millis,
        () -> {
          if (!stopped) {
            action.run();
          }
        });
  }

  final SimNode anyBroker() {
    return cluster.node(dice.between(1, cluster.shape.brokers()));
  }

  /** Where a client's metadata might point: mostly the leader, and sometimes anywhere. */
  final SimNode guessLeader(GroupId group) {
    SimNode leader = cluster.leaderOf(group);
    return leader == null || dice.percent(15) ? anyBroker() : leader;
  }
}
