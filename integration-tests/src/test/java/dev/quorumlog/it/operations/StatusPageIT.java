package dev.quorumlog.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The status page in a real browser. {@code -Dpartitions=10000} tries it at that size. */
@EnabledIfSystemProperty(
    named = "browser",
    matches = ".*",
    disabledReason = "It needs chromium and chromedriver. Add -Dbrowser.")
class StatusPageIT {
  private static final String MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
  private static final int PARTITIONS = Integer.getInteger("partitions", 250);

  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  @Test
  void itPagesFiltersUpdatesAndShowsNamesAsText() throws IOException {
    Cluster cluster =
        CLUSTERS.start(
            Cluster.brokers(1).set("broker.rack", MARKUP).set("offsets.topic.num.partitions", 1));
    Node node = cluster.node(1);
    cluster.createTopic("wide", PARTITIONS, 1);
    cluster.cli().stdin("a\nb\nc\n").run("produce", "wide", "--partition", "0").succeeded();
    cluster
        .cli()
        .run("consume", "wide", "--group", MARKUP, "--from-beginning", "--max-messages", "1")
        .succeeded();

    try (var browser = new Browser(cluster.spareAddress(), cluster.directory())) {
      browser.open("http://" + node.httpAddress() + "/", node.directory().resolve("profile"));
      Patience.await("the lag shows")
          .untilAsserted(
              () ->
                  assertThat(browser.texts("#lags td"))
                      .containsExactly(MARKUP, "Empty", "wide", "2"));
      assertThat(browser.texts("#nodes td")).contains("up", MARKUP);
      assertThat(browser.texts("img, b")).isEmpty();
      assertThat(browser.texts("#findings li")).anyMatch(text -> text.startsWith("single copy"));
      assertThat(browser.texts("#partitions tr")).hasSize(100);

      browser.click("#next");
      Patience.await("the next page")
          .untilAsserted(
              () -> assertThat(browser.texts("#partitions td")).startsWith("wide", "100", "1"));

      browser.type("#filter", "late");
      Patience.await("the filter")
          .untilAsserted(
              () -> assertThat(browser.texts("#partitions td")).containsExactly("No partitions."));
      cluster.createTopic("late", 1, 1);
      Patience.await("an update with no reload")
          .untilAsserted(
              () -> assertThat(browser.texts("#partitions td")).startsWith("late", "0", "1"));

      node.kill();
      Patience.await("a warning")
          .untilAsserted(
              () -> assertThat(browser.texts("#trouble").get(0)).contains("out of date"));
    }
  }
}
