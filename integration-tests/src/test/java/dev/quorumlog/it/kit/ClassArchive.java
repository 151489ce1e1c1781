package dev.quorumlog.it.kit;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** With {@code -Drehearse}, every process starts sooner from the build's archive of classes. */
final class ClassArchive {
  static final List<String> FLAGS = Boolean.getBoolean("rehearse") ? rehearse() : List.of();

  private ClassArchive() {}

  private static List<String> rehearse() {
    Path home = Checkout.jar().getParent();
    Path archive = home.resolve("quorumlog.jsa");
    Path log = Io.get(() -> Files.createDirectories(Checkout.target())).resolve("rehearse.log");
    String launcher = Checkout.root().resolve("admin/src/main/sh/quorumlog").toString();
    var command =
        new ProcessBuilder(launcher, "broker", "rehearse")
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    command.environment().put("QUORUMLOG_HOME", home.toString());
    command.environment().put("JAVA_HOME", System.getProperty("java.home"));
    // The build goes on if its own rehearsal fails, so that is tried again here, to tell why.
    if (Files.exists(archive)
        || (Io.get(() -> command.start().waitFor()) == 0 && Files.exists(archive))) {
      return List.of("-XX:SharedArchiveFile=" + archive, "-Xlog:cds*=off");
    }
    String said = Io.get(() -> Files.readString(log));
    if (said.contains("class data sharing")) {
      return List.of();
    }
    throw new IllegalStateException("broker rehearse failed: " + said);
  }
}
