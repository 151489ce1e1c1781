package dev.quorumlog.it.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.NeedsMachine;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** What {@code scripts/chaos} does, briefly. */
@NeedsMachine
class ChaosIT {
  @Test
  void aShortRunHealsAndHasNoAnomaly() {
    Run run = new Chaos(Duration.ofSeconds(30), 1, false, System.out).run();

    assertThat(run.problems()).as("see %s", run.directory()).isEmpty();
    assertThat(run.directory().resolve("report.html")).content().contains("passed", "<svg");
  }
}
