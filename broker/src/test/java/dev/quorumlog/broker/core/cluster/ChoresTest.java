package dev.quorumlog.broker.core.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.env.Clock;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class ChoresTest implements Clock {
  private final Timers timers = new Timers(this);
  private final Chores chores = new Chores(timers, 8);
  private final List<String> done = new ArrayList<>();
  private long now;

  @Test
  void aTurnTakesOneSliceAndChoresEndInOrder() {
    chores.forEach(Collections.nCopies(10, "a"), done::add, () -> done.add("A"));
    chores.forEach(Collections.nCopies(3, "b"), done::add, () -> done.add("B"));

    assertThat(List.of(turn(), turn(), turn(), turn()))
        .containsExactly("aaaaaaaa", "aaA", "bbbB", "");
  }

  @Test
  void slowStepsEndASliceEarly() {
    chores.forEach(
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
    chores.forEach(Collections.nCopies(10, "a"), done::add, () -> {});
    chores.forEach(List.of("b", "b"), done::add, () -> done.add("B"));

    assertThat(done).containsExactly("b", "b", "B");
  }

  @Test
  void aChoreMayEndByStartingAnother() {
    List<String> three = List.of("a", "b", "c");
    chores.forEach(three, done::add, () -> chores.forEach(three, done::add, () -> done.add("!")));

    assertThat(List.of(turn(), turn(), turn())).containsExactly("abc", "abc!", "");
  }

  @Test
  void pastItsLimitOnlyShortListsAreTaken() {
    chores.forEach(Collections.nCopies(1_000_000, "a"), done::add, () -> {});

    assertThat(chores.refusal(3).getCode()).isEqualTo(ErrorCode.REQUEST_TIMED_OUT);
    assertThat(chores.refusal(2)).isNull();
    turn();
    assertThat(chores.refusal(3)).isNull();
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
