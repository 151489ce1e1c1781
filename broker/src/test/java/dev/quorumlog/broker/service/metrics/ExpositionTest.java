package dev.quorumlog.broker.service.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ExpositionTest {
  @Test
  void aNameCannotForgeASample() {
    String text = new Exposition().add(Metric.GROUP_LAG, 7, "a\"} 1\nup\\", "t").text();

    assertThat(text.lines().skip(2))
        .containsExactly("quorumlog_group_lag{group=\"a\\\"} 1\\nup\\\\\",topic=\"t\"} 7");
  }

  @Test
  void bucketsAddUpAndIncludeTheirBound() {
    Histogram histogram = new Histogram();
    histogram.record(1_000_000);
    histogram.record(1_000_001);
    histogram.record(60_000_000_000L);

    assertThat(
            new Exposition()
                .histogram(Metric.FSYNC_SECONDS, histogram)
                .text()
                .replace("quorumlog_fsync_seconds", "")
                .lines())
        .contains(
            "_bucket{le=\"0.0005\"} 0",
            "_bucket{le=\"0.001\"} 1",
            "_bucket{le=\"10\"} 2",
            "_bucket{le=\"+Inf\"} 3",
            "_sum 60.002000001",
            "_count 3");
  }
}
