package dev.quorumlog.it.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.chaos.Plan.Strike;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PlanTest {
  @Test
  void aSeedAlwaysGivesTheSameFaults() {
    assertThat(rounds(7)).isEqualTo(rounds(7)).isNotEqualTo(rounds(8));
  }

  @Test
  void everyFaultComesUp() {
    assertThat(rounds(7).stream().flatMap(List::stream).map(Strike::fault))
        .contains(Fault.values());
  }

  @Test
  void aCopyIsDestroyedOnlyInAWholeClusterAndNeverTheOnlyCopy() {
    for (List<Strike> round : rounds(7)) {
      assertThat(round.stream().skip(1)).noneMatch(strike -> strike.fault().destroysCopy());
      assertThat(round)
          .noneMatch(strike -> strike.fault() == Fault.WIPED_DISK && strike.node() == Plan.KEEPER);
    }
  }

  private static List<List<Strike>> rounds(long seed) {
    return Stream.generate(new Plan(seed, List.of(1, 2, 3))::nextRound).limit(100).toList();
  }
}
