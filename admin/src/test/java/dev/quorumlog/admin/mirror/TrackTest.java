package dev.quorumlog.admin.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Stopwatch;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.mirror.source.SourceTopic;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.ReadResult;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When a gap makes a copy suspect. No step here has cause to call either cluster. */
class TrackTest {
  private static final long DAY_MILLIS = 86_400_000;

  @ParameterizedTest
  @ValueSource(strings = {"compact", "delete"})
  void afterARestartAGapIsSuspectWhateverThePolicyIsNow(String policy) {
    assertThat(joined(policy, DAY_MILLIS, 0).mayLackDeletions()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"compact,0,true", "delete,0,true", "compact,86400000,false", "delete,86400000,false"})
  void onceCaughtUpAGapIsSuspectOnlyIfATombstoneCanHaveGoneSince(
      String policy, long keptMillis, boolean isSuspect) {
    Track track = joined(policy, keptMillis, 0);
    var nothingNew = ReadResult.newBuilder().setEndOffset(5).build();

    assertThat(track.take(null, nothingNew, Stopwatch.createStarted())).isNull();

    assertThat(track.mayLackDeletions()).isEqualTo(isSuspect);
  }

  @Test
  void anEmptyCopyHasNothingThatWasDeleted() {
    assertThat(joined("compact", 0, 5).mayLackDeletions()).isFalse();
  }

  /** The copy ends at 5, where the source begins, so they have no batch to compare. */
  private static Track joined(String policy, long keptMillis, long start) {
    CopiedTopic copy = CopiedTopic.newBuilder().setTopic("t").build();
    var topic = new MirroredTopic(null, copy, said -> {});
    topic.update(copy, Map.of("cleanup.policy", policy, "delete.retention.ms", "" + keptMillis), 1);
    Track track = topic.tracks().get(0);
    var source = new SourceTopic("t", "", 1, true, List.of(new SourceTopic.Leader(1, 0)));
    track.join(null, source, new Bounds(5, 5, 5), new Bounds(start, 5, 5));
    return track;
  }
}
