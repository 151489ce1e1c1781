package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Random runs. {@code scripts/simulate --seed S} replays one that fails. */
@ExtendWith(SilentNodes.class)
class SimulationTest {
  private static final int SEEDS = 300;

  @Test
  void everySeedKeepsEveryPromise() {
    Coverage coverage = new Coverage();
    for (long seed = 1; seed <= SEEDS; seed++) {
      coverage.add(run(seed));
    }

    assertThat(coverage.acknowledged).isGreaterThan(20L * SEEDS);
    assertThat(coverage.elections).isGreaterThan(5L * SEEDS);
    assertThat(coverage.commits).isGreaterThan(5L * SEEDS);
    assertThat(coverage.aborts).isGreaterThan(SEEDS);
    assertThat(coverage.acceptedJobs).isGreaterThan(5L * SEEDS);
    assertThat(coverage.overrides).isPositive();
    assertThat(coverage.lost).isPositive();
  }

  @Test
  void aSeedReplaysExactlyInAnotherJvm() throws Exception {
    Process other =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Simulate.class.getName(),
                "--seeds",
                "12")
            .redirectErrorStream(true)
            .start();
    Coverage here = new Coverage();
    LongStream.rangeClosed(1, 12).forEach(seed -> here.add(run(seed)));

    assertThat(other.getInputStream()).asString(StandardCharsets.UTF_8).contains(here.toString());
    assertThat(other.waitFor()).isZero();
  }

  @Test
  void printingATraceDoesNotChangeTheRun() {
    PrintStream nowhere = new PrintStream(OutputStream.nullOutputStream());
    Simulation traced = new Simulation(3, Set.of(), Trace.Detail.EVERYTHING, nowhere).run();

    assertThat(traced.cluster().trace.hash())
        .isEqualTo(run(3).trace.hash())
        .isNotEqualTo(run(4).trace.hash());
  }

  @Test
  void everyPlantedBugStillFitsTheSource() throws IOException {
    Path root = Path.of("..");
    for (PlantedBug bug : PlantedBug.values()) {
      assertThat(bug.plantIn(root)).isNotEqualTo(Files.readString(bug.file(root)));
    }
  }

  private static SimCluster run(long seed) {
    try {
      return Simulation.of(seed).run().cluster();
    } catch (Violation e) {
      throw new AssertionError("scripts/simulate --seed " + seed + ": " + e.getMessage(), e);
    }
  }
}
