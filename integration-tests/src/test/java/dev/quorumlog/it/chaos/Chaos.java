package dev.quorumlog.it.chaos;

import static dev.quorumlog.v1.Acks.ACKS_ALL;
import static dev.quorumlog.v1.Acks.ACKS_LEADER;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Throwables;
import dev.quorumlog.it.chaos.Plan.Strike;
import dev.quorumlog.it.chaos.Run.Round;
import dev.quorumlog.it.chaos.Run.Struck;
import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.History;
import dev.quorumlog.it.history.TransactionChecker;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Damage;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.load.ClientKind;
import dev.quorumlog.it.load.Workload;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.ScrubStatus;
import java.io.IOException;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;

/** Rounds of random faults over all four profiles, with a check of the whole history at the end. */
final class Chaos {
  private final Duration length;
  private final long seed;
  private final boolean dedicatedController;
  private final PrintStream progress;
  private final List<Round> rounds = new ArrayList<>();
  private final List<String> problems = new ArrayList<>();
  private final Map<Long, Long> repairsByBoot = new HashMap<>();
  private long repairs;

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
            .set("log.retention.check.interval.ms", 2000)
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
      var run = new Run(command, cluster.directory(), history, rounds, repairs, problems);
      Io.run(() -> keep(run));
      return run;
    }
  }

  private History strain(Cluster cluster) {
    Workload load = Topics.create(cluster);
    try (load) {
      load.pausing(Duration.ofMillis(100)).transact(Topics.TRANSACTIONAL);
      load.pausing(Duration.ofMillis(50)).addEveryListener();
      load.pausing(Duration.ofMillis(200)).produce(ClientKind.GRPC, ACKS_LEADER);
      // The store keeps small, middling and large batches in different places.
      load.sized(400).produce(ClientKind.KAFKA, ACKS_ALL);
      load.pausing(Duration.ofMillis(100)).sized(5000).produce(ClientKind.GRPC, ACKS_ALL);
      load.consume(ClientKind.GRPC, "mixed")
          .consume(ClientKind.KAFKA, "mixed")
          .consumeByKafkasNewProtocol("mixed");
      load.work("n3-m2");
      awaitHealed(cluster, load);
      var plan = new Plan(seed, cluster.nodes().stream().map(Node::id).toList());
      while (load.history().nowMicros() < length.toNanos() / 1000 || rounds.isEmpty()) {
        play(plan.nextRound(), cluster, load);
      }
      load.finish();
      progress.println(Topics.cleaned(load.history()));
      load.anomalies().forEach(anomaly -> problems.add(anomaly.toString()));
    } catch (RuntimeException | AssertionError e) {
      problems.add("After round " + rounds.size() + ": " + Throwables.getStackTraceAsString(e));
      progress.println(problems.get(0));
      TransactionChecker.hanging(load.history()).forEach(each -> problems.add(each.toString()));
    }
    return load.history();
  }

  private void play(List<Strike> strikes, Cluster cluster, Workload load) {
    History history = load.history();
    var saboteur = new Saboteur(cluster, history);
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
    if (strikes.get(0).fault().flipsBits()) {
      requireNoDamage(cluster);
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
    Patience.await("every move ends").until(() -> status(cluster).getMoving() == 0);
  }

  /** Damage that lay hidden into a later round could meet more, and cost an entry's last copy. */
  private void requireNoDamage(Cluster cluster) {
    assertThat(cluster.nodes()).flatMap(Damage::setAside).as("stores set aside").isEmpty();
    cluster.cli().run("cluster", "scrub", "--rate=500000000").succeeded();
    for (NodeStatus node : status(cluster).getNodesList()) {
      ScrubStatus scrub = node.getScrub();
      long total = scrub.getRepairedEntries() + scrub.getFileRepairs();
      Long before = repairsByBoot.put(scrub.getBootId(), total);
      repairs += total - (before == null ? 0 : before);
    }
    progress.printf("        scrubbed; %d repairs so far%n", repairs);
  }

  private static ClusterStatusResponse status(Cluster cluster) {
    return cluster.anyBroker().admin().clusterStatus(ClusterStatusRequest.getDefaultInstance());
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
