package dev.quorumlog.promise;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SortedSet;

/** A file of facts about an API, one a line, that every later build must keep true. */
record Baseline(Path file) {
  static Baseline named(String name) {
    return new Baseline(Path.of("api", name));
  }

  /** Fails if a fact is gone. With {@code -Dapi.update=true} it then takes in the new ones. */
  void guard(SortedSet<String> facts) throws IOException {
    guard(facts, Boolean.getBoolean("api.update"));
  }

  void guard(SortedSet<String> facts, boolean update) throws IOException {
    List<String> promised = Files.readAllLines(file);
    assertThat(promised).as("the facts in %s", file).isNotEmpty();
    List<String> broken = promised.stream().filter(fact -> !facts.contains(fact)).toList();
    if (!broken.isEmpty()) {
      throw new AssertionError(
          "This change would break users. These lines of %s no longer hold (see docs/reference/promises.md):\n  %s"
              .formatted(file, String.join("\n  ", broken)));
    }
    if (update) {
      Files.writeString(file, String.join("\n", facts) + "\n");
    }
  }
}
