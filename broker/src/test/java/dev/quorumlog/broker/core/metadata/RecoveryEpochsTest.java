package dev.quorumlog.broker.core.metadata;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RecoveryEpochsTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 100, 256, 1_001})
  void noTwoNodesStartTheSameGenerationWhateverTheirIds(int idStep) {
    List<Integer> nodes = IntStream.range(0, 256).map(index -> 7 + index * idStep).boxed().toList();

    assertThat(nodes.stream().map(node -> RecoveryEpochs.firstOfNext(3, node, nodes)))
        .doesNotHaveDuplicates()
        .allMatch(generation -> generation >= 512 && generation < 768);
  }

  @Test
  void aSideThatHasNotHeardOfEveryNodeAgreesAndNeighboursLieFarApart() {
    assertThat(RecoveryEpochs.firstOfNext(0, 1, List.of(1, 2, 3))).isEqualTo(512 + 128);
    assertThat(RecoveryEpochs.firstOfNext(0, 2, List.of(1, 2, 3))).isEqualTo(512 + 64);
    assertThat(RecoveryEpochs.firstOfNext(0, 3, List.of(1, 2, 3))).isEqualTo(512 + 192);
    assertThat(RecoveryEpochs.firstOfNext(0, 3, List.of())).isEqualTo(512 + 192);
  }
}
