package dev.quorumlog.it.kit;

import java.nio.file.Files;
import java.nio.file.Path;

/** Where the build under test is. */
public final class Checkout {
  private Checkout() {}

  public static Path root() {
    return Path.of(System.getProperty("quorumlog.root", "..")).toAbsolutePath().normalize();
  }

  public static Path jar() {
    Path jar = root().resolve("admin/target/quorumlog.jar");
    if (!Files.exists(jar)) {
      throw new IllegalStateException(jar + " is missing. Build it with mvn package -Dquick.");
    }
    return jar;
  }

  public static Path java() {
    return Path.of(System.getProperty("java.home"), "bin", "java");
  }

  public static Path target() {
    return root().resolve("integration-tests/target");
  }
}
