package dev.quorumlog.it.chaos;

import static dev.quorumlog.v1.Acks.ACKS_LEADER;

import com.google.common.base.Throwables;
import dev.quorumlog.it.chaos.Plan.Strike;
import dev.quorumlog.it.chaos.Run.Round;
import dev.quorumlog.it.chaos.Run.Struck;
import dev.quorumlog.it.history.Checker;
import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.History;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.load.Door;
import dev.quorumlog.it.load.Workload;
import java.io.IOException;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.GZIPOutputStream;

/** Rounds of random faults over all four profiles, with a check of the whole history at the end. */
final class Chaos {
  private final Duration length;
  private final long seed;
  private final boolean dedicatedController;
  private final PrintStream progress;
  private final List<Round> rounds = new ArrayList<>();
  private final List<String> problems = new ArrayList<>();

  Chaos(Duration length, long seed, boolean dedicatedController, PrintStream progress) {
    this.length = length;
    this.seed = seed;
    this.dedicatedController = dedicatedController;
    this.progress = progress;
  }

  Run run() {
    var spec =
        Cluster.brokers(3)
            .dedicatedControllers(dedicatedController ? 1 : 0)
            .proxied()
            .onMachines()
            .unset("peer.timeout.ms");
    try (Cluster cluster = spec.create("chaos")) {
      progress.println("Seed " + seed + ". Logs are in " + cluster.directory());
      cluster.startAll();
      History history = strain(cluster);
      String command =
          "scripts/chaos --minutes %s --seed %d%s"
              .formatted(
                  length.toSeconds() / 60.0,
                  seed,
                  dedicatedController ? " --dedicated-controller" : "");
      var run = new Run(command, cluster.directory(), history, rounds, problems);
      Io.run(() -> keep(run));
      return run;
    }
  }

  private History strain(Cluster cluster) {
    cluster.createTopic("n3-m2", "1:2:3,2:3:1,3:1:2", "min.insync.replicas=2");
    cluster.createTopic("n3-m1", "2:3:1,3:1:2", "min.insync.replicas=1");
    cluster.createTopic("n2-m1", "1:2,3:2", "min.insync.replicas=1");
    cluster.createTopic("n1-m1", Integer.toString(Plan.KEEPER), "min.insync.replicas=1");
    var load = new Workload(cluster, "n3-m2", "n3-m1", "n2-m1", "n1-m1");
    try (load) {
      load.pausing(Duration.ofMillis(50)).addEveryDoor();
      load.pausing(Duration.ofMillis(200)).produce(Door.GRPC, ACKS_LEADER);
      load.consume(Door.GRPC, "mixed").consume(Door.KAFKA, "mixed");
      awaitHealed(cluster, load);
      var plan = new Plan(seed, cluster.nodes().stream().map(Node::id).toList());
      while (load.history().nowMicros() < length.toNanos() / 1000 || rounds.isEmpty()) {
        play(plan.nextRound(), cluster, load);
      }
      load.finish();
      Checker.check(load.history()).forEach(anomaly -> problems.add(anomaly.toString()));
    } catch (RuntimeException | AssertionError e) {
      problems.add("After round " + rounds.size() + ": " + Throwables.getStackTraceAsString(e));
      progress.println(problems.get(0));
    }
    return load.history();
  }

  private void play(List<Strike> strikes, Cluster cluster, Workload load) {
    History history = load.history();
    var saboteur = new Saboteur(cluster);
    long seconds = history.nowMicros() / 1_000_000;
    progress.printf(
        "%3d:%02d  round %d: %s%n", seconds / 60, seconds % 60, rounds.size() + 1, strikes);
    var struck = new ArrayList<Struck>();
    for (Strike strike : strikes) {
      struck.add(new Struck(strike, history.nowMicros()));
      saboteur.inflict(strike);
      Io.run(() -> Thread.sleep(strike.then().toMillis()));
    }
    long mended = history.nowMicros();
    try {
      saboteur.mend(strikes);
      awaitHealed(cluster, load);
    } finally {
      rounds.add(new Round(struck, mended, history.nowMicros()));
    }
    progress.printf(
        "        healed in %.1f s; %d faults so far%n",
        rounds.get(rounds.size() - 1).secondsToHeal(),
        rounds.stream().mapToInt(round -> round.strikes().size()).sum());
  }

  private static void awaitHealed(Cluster cluster, Workload load) {
    cluster.nodes().forEach(Node::awaitListening);
    cluster.awaitReady();
    load.awaitProgress();
    cluster.awaitWhole();
  }

  private static void keep(Run run) throws IOException {
    Files.writeString(run.directory().resolve("report.html"), Report.html(run));
    if (!run.problems().isEmpty()) {
      Files.write(run.directory().resolve("problems.txt"), run.problems());
      Path file = run.directory().resolve("history.txt.gz");
      var bytes = new GZIPOutputStream(Files.newOutputStream(file));
      try (var out = new PrintWriter(bytes, false, StandardCharsets.UTF_8)) {
        for (Event event : run.history().events()) {
          out.println(event);
        }
      }
    }
  }
}
