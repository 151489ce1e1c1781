package dev.quorumlog.admin.backup;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** When a later backup may go on from an earlier one. */
class EarlierTest {
  private static final Instant TAKEN = Instant.parse("2024-01-01T00:00:00Z");
  private static final Instant LATER = TAKEN.plus(Duration.ofHours(2));

  @TempDir Path directory;

  @Test
  void tombstonesThatOutlastTheIntervalAreAllThere() throws IOException {
    assertThat(takenWith(kept("compact", 24)).mayLackDeletions(kept("compact", 24), LATER))
        .isFalse();
  }

  @Test
  void aTombstoneMayBeGoneAlthoughCompactionHasBeenSwitchedOffSince() throws IOException {
    assertThat(takenWith(kept("compact", 1)).mayLackDeletions(kept("delete", 1), LATER)).isTrue();
  }

  @Test
  void theShorterOfTheTwoSettingsCounts() throws IOException {
    assertThat(takenWith(kept("compact", 1)).mayLackDeletions(kept("compact", 24), LATER)).isTrue();
  }

  @Test
  void partsAreSharedOnlyIfTheyReachBackToTheStart() throws IOException {
    Earlier.Log log = takenWith(Map.of());
    assertThat(log.partsFrom(5)).extracting(Part::number).containsExactly(1, 2);
    assertThat(log.partsFrom(9)).extracting(Part::number).containsExactly(2);
    assertThat(log.partsFrom(4)).as("an unclean election has undone a deletion").isEmpty();
  }

  private static Map<String, String> kept(String policy, int hours) {
    return Map.of(
        "cleanup.policy", policy, "delete.retention.ms", "" + Duration.ofHours(hours).toMillis());
  }

  private Earlier.Log takenWith(Map<String, String> configs) throws IOException {
    var parts = List.of(new Part(1, 9, 4, 1, "", null), new Part(2, 12, 3, 1, "", null));
    new Manifest(
            "id",
            TAKEN.toString(),
            Map.of(),
            kept("delete", 48),
            List.of(new Manifest.Topic(0, "t", 7, 1, 3, configs)),
            List.of(new Manifest.Log(0, 0, 5, 12, 7, 1, parts)),
            Map.of(),
            Map.of())
        .write(directory);
    return requireNonNull(new Earlier(directory, "id").find(7, 0));
  }
}
