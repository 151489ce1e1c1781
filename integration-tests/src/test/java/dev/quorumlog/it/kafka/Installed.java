package dev.quorumlog.it.kafka;

import java.nio.file.Path;
import org.junit.jupiter.api.Assumptions;

/** What {@code stock-clients/install} put in the directory that {@code -Dstock.clients} names. */
public final class Installed {
  private Installed() {}

  /** Skips the calling class, and says so, unless the property is set. */
  public static void orSkip(String what) {
    boolean installed = System.getProperty("stock.clients") != null;
    if (!installed) {
      System.out.println("SKIPPED: " + what + ". .ci/run installs what is needed and runs them.");
    }
    Assumptions.assumeTrue(installed, "-Dstock.clients is not set");
  }

  public static Path path(String name) {
    return Path.of(System.getProperty("stock.clients")).resolve(name);
  }
}
