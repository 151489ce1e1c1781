package dev.quorumlog.it.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.TestClusters;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The console under a user's rights, and with changes switched off. */
@NeedsBrowser
class LockedConsoleIT {
  private static final String PASSWORD = "correct-horse-battery";

  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  private Node node;
  private Browser browser;

  @Test
  void anAdministratorMakesAUserWhoThenSeesOnlyWhatARuleAllows() throws IOException {
    Cluster cluster =
        CLUSTERS.start(
            Cluster.brokers(1)
                .set("listener.security.protocol.map", "HTTP:SASL_PLAINTEXT")
                .set("super.users", "User:admin;User:ANONYMOUS")
                .set(
                    "sasl.jaas.config",
                    "org.apache.kafka.common.security.plain.PlainLoginModule required user_admin=\"%s\";"
                        .formatted(PASSWORD)));
    node = cluster.node(1);
    cluster.createTopic("shop-orders", 1, 1);
    cluster.createTopic("payroll", 1, 1);
    try (Browser started = new Browser(cluster.spareAddress(), cluster.directory())) {
      browser = started.start();
      signIn("admin", "/console/access");
      administer();

      signIn("shop", "/console/");
      browser.awaitText(".notice", "You may not describe the cluster");
      browser.press("Topics");
      browser.await("tbody a", names -> names.containsExactly("shop-orders"));
      browser.press("shop-orders");
      browser.awaitText(".records td", "first");
      browser.press("Produce");
      browser.press("Produce");
      browser.awaitText("dialog .notice", "'shop' lacks the write right");

      node.stop();
      node.set("console.read.only", true).start();
      cluster.awaitWhole();
      signIn("admin", "/console/topics/shop-orders");
      browser.awaitText(".records td", "first");
      browser.awaitText(".who", "read-only");
      assertThat(browser.texts("button")).contains("Export").doesNotContain("Produce", "Import");
      assertThat(browser.errors()).isEmpty();
    }
    assertThat(node.output()).containsPattern("admin.*CreateAcls");
  }

  private void administer() {
    browser.press("Add a user");
    browser.type("name", "shop");
    browser.type("password", PASSWORD + "\n");
    browser.awaitText("td", "stored");
    browser.photograph("users");

    browser.press("Rights");
    browser.press("Add a rule");
    browser.type("user", "shop");
    browser.press("Every name that starts so");
    browser.type("name", "shop-\n");
    browser.awaitText("td", "topic starting with shop-");

    browser.press("Quotas");
    browser.press("Set a quota");
    browser.type("user", "shop");
    browser.type("producer_byte_rate", "100000\n");
    browser.awaitText("td", "100 kB/s");

    browser.press("Why");
    browser.type("user", "shop");
    browser.type("on", "shop-orders\n");
    browser.awaitText(".notice", "Yes.");
    browser.photograph("why");

    browser.press("Topics");
    browser.press("shop-orders");
    browser.press("Produce");
    browser.type("value", "first");
    browser.press("Produce");
    browser.awaitText("dialog .notice", "at offset 0");
  }

  /** The browser keeps the password for the second address, as it does one that is typed in. */
  private void signIn(String user, String path) {
    browser.open(
        "http://%s:%s@%s/console-api/session".formatted(user, PASSWORD, node.httpAddress()));
    browser.open("http://" + node.httpAddress() + path);
    browser.awaitText(".who", user + " on broker 1");
  }
}
