package dev.quorumlog.broker.core.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.env.Clock;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class TimeSlicerTest implements Clock {
  private final Timers timers = new Timers(this);
  private final TimeSlicer slicer = new TimeSlicer(timers, 8);
  private final List<String> done = new ArrayList<>();
  private long now;

  @Test
  void aTurnTakesOneSliceAndJobsEndInOrder() {
    slicer.forEach(Collections.nCopies(10, "a"), done::add, () -> done.add("A"));
    slicer.forEach(Collections.nCopies(3, "b"), done::add, () -> done.add("B"));

    assertThat(List.of(turn(), turn(), turn(), turn()))
        .containsExactly("aaaaaaaa", "aaA", "bbbB", "");
  }

  @Test
  void slowStepsEndASliceEarly() {
    slicer.forEach(
        Collections.nCopies(5, "a"),
        item -> {
          done.add(item);
          now += 3;
        },
        () -> {});

    assertThat(turn()).isEqualTo("aa");
  }

  @Test
  void aShortListWaitsForNoOther() {
    slicer.forEach(Collections.nCopies(10, "a"), done::add, () -> {});
    slicer.forEach(List.of("b", "b"), done::add, () -> done.add("B"));

    assertThat(done).containsExactly("b", "b", "B");
  }

  @Test
  void aJobMayEndByStartingAnother() {
    List<String> three = List.of("a", "b", "c");
    slicer.forEach(three, done::add, () -> slicer.forEach(three, done::add, () -> done.add("!")));

    assertThat(List.of(turn(), turn(), turn())).containsExactly("abc", "abc!", "");
  }

  @Test
  void pastItsLimitOnlyShortListsAreTaken() {
    slicer.forEach(Collections.nCopies(1_000_000, "a"), done::add, () -> {});

    assertThat(slicer.refusal(3).getCode()).isEqualTo(ErrorCode.REQUEST_TIMED_OUT);
    assertThat(slicer.refusal(2)).isNull();
    turn();
    assertThat(slicer.refusal(3)).isNull();
  }

  @Override
  public long nowMillis() {
    return now;
  }

  @Override
  public long wallMillis() {
    return now;
  }

  private String turn() {
    done.clear();
    timers.runDue(++now);
    return String.join("", done);
  }
}
