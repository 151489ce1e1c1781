package dev.quorumlog.it.chaos;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.quorumlog.it.chaos.Plan.Strike;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.History;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Damage;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.v1.ReassignRequest;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** Carries out strikes, and afterwards mends the machines. Mending gives no command. */
record Saboteur(Cluster cluster, History history) {
  void inflict(Strike strike) {
    var random = new Random(strike.seed());
    Node node = cluster.node(strike.node());
    node.requireRunning();
    node.note(strike.toString());
    switch (strike.fault()) {
      case SIGKILL -> node.kill();
      case SIGTERM -> node.stop();
      case SIGSTOP -> node.pause();
      case ISOLATION -> cluster.links().isolate(node.id());
      case CUT_LINK -> cluster.links().cut(node.id(), strike.other());
      case ONE_WAY_LINK -> cluster.links().cutOneWay(node.id(), strike.other());
      case DELAY -> cluster.links().delay(node.id(), Duration.ofMillis(random.nextInt(20, 500)));
      case BROKEN_CONNECTIONS -> cluster.links().reset(node.id());
      case POWER_LOSS -> cluster.losePowerWhileSyncing(random, node.id());
      case POWER_LOSS_EVERYWHERE ->
          cluster.losePowerWhileSyncing(
              random, cluster.nodes().stream().mapToInt(Node::id).toArray());
      case TORN_WAL -> {
        byte[] garbage = new byte[random.nextInt(1, 50_000)];
        random.nextBytes(garbage);
        Damage.append(Damage.newestWal(node.kill()), garbage);
      }
      case FLIPPED_BITS -> {
        var flips = new Flips(cluster, history, random);
        for (Node broker : cluster.brokers()) {
          broker.pause();
          flips.strike(broker);
          broker.resume();
        }
      }
      case FLIPPED_BITS_WHILE_DOWN -> {
        var flips = new Flips(cluster, history, random);
        cluster.kill(cluster.nodes().stream().mapToInt(Node::id).toArray());
        cluster.brokers().forEach(flips::strike);
      }
      case MOVES -> move(node.isBroker() ? node : cluster.node(Plan.KEEPER), random);
      case WIPED_DISK -> node.wipe();
      case NEARLY_FULL_DISK -> node.machine().leaveFree(100 << 20);
      case FULL_DISK -> node.machine().leaveFree(0);
      case FAILED_SYNC -> node.machine().failNextSync();
      case HUNG_SYNC -> node.machine().hangSyncs();
      case SLOW_SYNC -> node.machine().slowSyncs(Duration.ofMillis(random.nextInt(20, 500)));
      case CLOCK_STEP -> node.machine().offsetClock(Duration.ofDays(random.nextBoolean() ? 1 : -1));
    }
  }

  /** Asks for each partition of two replicas to be on a random pair of brokers. */
  private void move(Node via, Random random) {
    for (Partition partition : Topics.MOVABLE) {
      var brokers = new ArrayList<>(List.of(1, 2, 3));
      Collections.shuffle(brokers, random);
      var request =
          ReassignRequest.newBuilder()
              .setTopic(partition.topic())
              .setPartition(partition.number())
              .addAllReplicas(brokers.subList(0, 2));
      try {
        via.admin().withDeadlineAfter(2, SECONDS).reassign(request.build());
      } catch (StatusRuntimeException e) {
        via.note("no more moves: " + e.getMessage());
        return;
      }
    }
  }

  /** Ends a round's faults, and starts the processes that they stopped, as a supervisor would. */
  void mend(List<Strike> round) {
    for (Node node : cluster.nodes()) {
      if (round.stream().noneMatch(strike -> mayEnd(strike, node))) {
        node.requireRunning();
      }
    }
    for (Strike strike : round) {
      if (strike.fault() == Fault.FAILED_SYNC || strike.fault() == Fault.FULL_DISK) {
        // What a failed write left in the page cache must not be relied on.
        cluster.losePower(new Random(strike.seed()), strike.node());
      }
    }
    cluster.links().heal();
    for (Node node : cluster.nodes()) {
      node.note("faults end");
      node.machine().repairDisk();
      node.machine().offsetClock(Duration.ZERO);
      if (node.isPaused()) {
        node.resume();
      } else if (!node.isRunning()) {
        node.launch();
      }
    }
  }

  private static boolean mayEnd(Strike strike, Node node) {
    return switch (strike.fault()) {
      case POWER_LOSS_EVERYWHERE, FLIPPED_BITS_WHILE_DOWN -> true;
      case SIGSTOP, HUNG_SYNC -> false;
      default -> strike.fault().disables && strike.node() == node.id();
    };
  }
}
