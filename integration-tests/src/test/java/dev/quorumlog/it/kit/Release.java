package dev.quorumlog.it.kit;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** An earlier release. It is built from the git history once, and kept in the user's cache. */
public record Release(String commit) {
  public static final Release FIRST = new Release("b9c3fbf");

  /** False in a checkout that has no history, unless an earlier run has built the release. */
  public boolean isAvailable() {
    return Files.exists(home())
        || (Files.exists(Checkout.root().resolve(".git"))
            && Io.get(() -> git("cat-file", "-e", commit + "^{commit}").start().waitFor()) == 0);
  }

  /** The broker and the command line. */
  public Path jar() {
    return built().resolve("quorumlog.jar");
  }

  /** The example programs, which need {@link #jar} on their class path. */
  public Path examplesJar() {
    return built().resolve("examples.jar");
  }

  private Path home() {
    String cache =
        requireNonNullElse(
            System.getenv("XDG_CACHE_HOME"), System.getProperty("user.home") + "/.cache");
    return Path.of(cache, "quorumlog", "releases", commit);
  }

  private Path built() {
    if (!Files.exists(home())) {
      Io.run(this::build);
    }
    return home();
  }

  private void build() throws IOException, InterruptedException {
    Path source = Files.createTempDirectory(Files.createDirectories(home().getParent()), "build");
    try {
      run(source, git("archive", "--output", source.resolve("source.tar").toString(), commit));
      run(source, new ProcessBuilder("tar", "-xf", "source.tar").directory(source.toFile()));
      var maven = List.of("mvn", "-B", "-q", "-Dquick", "-pl", "admin,examples", "-am", "package");
      run(source, new ProcessBuilder(maven).directory(source.toFile()));
      Path kept = Files.createDirectory(source.resolve("kept"));
      Files.move(source.resolve("admin/target/quorumlog.jar"), kept.resolve("quorumlog.jar"));
      Files.move(source.resolve("admin/target/lib"), kept.resolve("lib"));
      try (var jars = Files.newDirectoryStream(source.resolve("examples/target"), "*.jar")) {
        Files.move(jars.iterator().next(), kept.resolve("examples.jar"));
      }
      // In one step, so that an interrupted build leaves nothing that looks whole.
      Files.move(kept, home(), ATOMIC_MOVE);
    } finally {
      Io.deleteTree(source);
    }
  }

  private static ProcessBuilder git(String... arguments) {
    var git = new ProcessBuilder("git", "-C", Checkout.root().toString());
    git.command().addAll(List.of(arguments));
    return git;
  }

  private static void run(Path scratch, ProcessBuilder command)
      throws IOException, InterruptedException {
    Path log = scratch.resolve("build.log");
    if (command.redirectErrorStream(true).redirectOutput(log.toFile()).start().waitFor() != 0) {
      throw new IOException(command.command() + " failed:\n" + Files.readString(log));
    }
  }
}
