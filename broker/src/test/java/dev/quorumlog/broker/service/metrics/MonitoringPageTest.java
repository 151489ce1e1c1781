package dev.quorumlog.broker.service.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.Finding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Writes the reference half of the monitoring page, and keeps the alert rules to real metrics. */
class MonitoringPageTest {
  private static final Path PAGE = Path.of("..", "docs", "operating", "monitoring.md");
  private static final String MARK =
      "<!-- The rest is written by MonitoringPageTest. Run it with -Ddocs.update=true. -->\n";

  @Test
  void thePageIsCurrent() throws IOException {
    String page = Files.readString(PAGE);
    var expected = new StringBuilder(page.substring(0, page.indexOf(MARK)) + MARK);
    expected.append("\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n");
    for (Metric metric : Metric.values()) {
      expected.append(
          "| `%s` | %s | %s | %s |\n"
              .formatted(
                  metric.exposedName(),
                  metric.type(),
                  String.join(", ", metric.labels()),
                  metric.help()));
    }
    if (Boolean.getBoolean("docs.update")) {
      Files.writeString(PAGE, expected);
    }
    assertThat(Files.readString(PAGE))
        .as("run this test with -Ddocs.update=true")
        .isEqualTo(expected.toString());
  }

  @Test
  void thePageExplainsEveryFindingOfTheDoctor() throws IOException {
    assertThat(Files.readString(PAGE))
        .contains(
            Arrays.stream(Finding.Kind.values())
                .filter(kind -> kind != Finding.Kind.UNKNOWN && kind != Finding.Kind.UNRECOGNIZED)
                .map(kind -> "`" + kind + "`")
                .toList());
  }

  @Test
  void alertsUseOnlyMetricsThatExist() throws IOException {
    String rules = Files.readString(Path.of("..", "docs", "alerts.yml"));

    assertThat(
            Pattern.compile("quorumlog_\\w+")
                .matcher(rules)
                .results()
                .map(name -> name.group().replace("_bucket", "")))
        .isNotEmpty()
        .isSubsetOf(Arrays.stream(Metric.values()).map(Metric::exposedName).toList());
  }
}
