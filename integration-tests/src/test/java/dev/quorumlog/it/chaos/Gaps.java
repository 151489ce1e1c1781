package dev.quorumlog.it.chaos;

import static dev.quorumlog.v1.Acks.ACKS_ALL;

import dev.quorumlog.it.chaos.Plan.Strike;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Write;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.load.ClientKind;
import dev.quorumlog.it.load.Leaders;
import dev.quorumlog.it.load.Workload;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;

/** Times the longest pause between the Java producer's acknowledgements when its leader fails. */
final class Gaps {
  private static final int REPEATS = 3;
  private static final String TOPIC = "gaps";

  private Gaps() {}

  static void measure(PrintStream out) {
    var spec = Cluster.brokers(3).proxied().onMachines().unset("peer.timeout.ms");
    try (Cluster cluster = spec.create("gaps")) {
      cluster.startAll().createTopic(TOPIC, "1:2:3");
      try (var load = new Workload(cluster, TOPIC).produce(ClientKind.GRPC, ACKS_ALL)) {
        out.printf("%-20s %10s %10s%n", "Fault on the leader", "Median ms", "Worst ms");
        for (Fault fault :
            List.of(
                Fault.SIGSTOP, Fault.HUNG_SYNC, Fault.SIGKILL, Fault.ISOLATION, Fault.SIGTERM)) {
          long[] gaps =
              LongStream.generate(() -> gapMillis(fault, cluster, load))
                  .limit(REPEATS)
                  .sorted()
                  .toArray();
          out.printf("%-20s %10d %10d%n", fault, gaps[REPEATS / 2], gaps[REPEATS - 1]);
        }
        load.verify();
      }
    }
  }

  private static long gapMillis(Fault fault, Cluster cluster, Workload load) {
    cluster.awaitReady().awaitWhole();
    Leaders.awaitPreferred(cluster, TOPIC);
    Patience.throughout(Duration.ofSeconds(2), load::awaitWrites);
    long from = load.history().nowMicros();
    load.awaitWrites();
    var saboteur = new Saboteur(cluster, load.history());
    var strike = new Strike(fault, 1, 2, Duration.ZERO, 0);
    saboteur.inflict(strike);
    // A leader whose sync hangs goes on for a while on its followers' disks.
    Patience.await("another leader").until(() -> cluster.leader(TOPIC, 0).id() != 1);
    Patience.throughout(Duration.ofSeconds(1), load::awaitWrites);
    long[] acknowledged =
        load.history().all(Write.class).stream()
            .filter(write -> write.outcome() == Outcome.DONE && write.endMicros() >= from)
            .mapToLong(Write::endMicros)
            .sorted()
            .toArray();
    saboteur.mend(List.of(strike));
    long longest = 0;
    for (int i = 1; i < acknowledged.length; i++) {
      longest = Math.max(longest, acknowledged[i] - acknowledged[i - 1]);
    }
    return longest / 1000;
  }
}
