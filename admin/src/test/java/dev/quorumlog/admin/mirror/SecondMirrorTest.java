package dev.quorumlog.admin.mirror;

import static dev.quorumlog.v1.Copy.State.COPYING;
import static dev.quorumlog.v1.Copy.State.STOPPED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.Copy;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What a promotion makes of the changes of a mirror that runs beside it. */
class SecondMirrorTest {
  private final MirroredTopic topic = new MirroredTopic(null, copy("t", 7, 2, COPYING), said -> {});

  @Test
  void aTopicThatWasStoppedDeletedOrBegunAnewIsNotTheOneThatWasFinished() {
    Map<String, Long> finished = Map.of("same", 1L, "stopped", 2L, "anew", 3L, "deleted", 4L);
    List<CopiedTopic> now =
        List.of(
            copy("same", 1, 9, COPYING),
            copy("stopped", 2, 9, STOPPED),
            copy("anew", 5, 9, COPYING));

    assertThat(Promote.changedSince(finished, finished.keySet(), now))
        .containsExactly("anew", "deleted", "stopped");
  }

  @Test
  void aPartitionThatTheOtherMarkedIsUncheckedHereToo() {
    CopiedTopic.Builder marked = copy("t", 7, 3, COPYING).toBuilder();
    marked.getCopyBuilder().addUncheckedPartitions(1);

    topic.learn(marked.build());

    assertThat(topic.isUnchecked(1)).isTrue();
    assertThat(topic.isUnchecked(0)).isFalse();
  }

  @Test
  void onlyALaterStateOfTheSameCopyCounts() {
    topic.learn(null);
    topic.learn(copy("t", 7, 1, STOPPED));
    topic.learn(copy("t", 8, 3, STOPPED));
    assertThat(topic.isFollowed()).isTrue();

    topic.learn(copy("t", 7, 3, STOPPED));
    assertThat(topic.isStopped()).isTrue();
  }

  private static CopiedTopic copy(String name, long id, int version, Copy.State state) {
    return CopiedTopic.newBuilder()
        .setTopic(name)
        .setTopicId(id)
        .setCopy(Copy.newBuilder().setVersion(version).setState(state))
        .build();
  }
}
