package dev.quorumlog.promise;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.ImmutableSortedSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BaselineTest {
  private Baseline baseline;

  @BeforeEach
  void promiseTwoFacts(@TempDir Path directory) throws IOException {
    baseline = new Baseline(Files.writeString(directory.resolve("facts"), "a\r\nc\r\n"));
  }

  @Test
  void anAdditionPassesAndIsWrittenOnlyByAnUpdate() throws IOException {
    baseline.guard(ImmutableSortedSet.of("a", "b", "c"), false);
    assertThat(Files.readAllLines(baseline.file())).containsExactly("a", "c");

    baseline.guard(ImmutableSortedSet.of("a", "b", "c"), true);
    assertThat(Files.readAllLines(baseline.file())).containsExactly("a", "b", "c");
  }

  @Test
  void anUpdateCannotHideABreak() throws IOException {
    assertThatThrownBy(() -> baseline.guard(ImmutableSortedSet.of("a", "b"), true))
        .hasMessageEndingWith("\n  c");
    assertThat(Files.readAllLines(baseline.file())).containsExactly("a", "c");
  }
}
