package dev.quorumlog.broker.core.metadata;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.internal.ClusterRecord;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.internal.NodeRecord;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class VersionsTest {
  private static final Versions OLD = new Versions(1, 1, 1, 1);
  private static final Versions NEW = new Versions(1, 2, 1, 3);

  @Test
  void nodesAgreeOnTheLowestUntilTheLastIsUpgraded() {
    ClusterRecord mixed = agree(ClusterRecord.getDefaultInstance(), NEW, OLD, NEW);
    assertThat(List.of(mixed.getProtocol(), mixed.getFormat())).containsExactly(1, 1);
    assertThat(NEW.within(mixed).meets(OLD)).isTrue();

    ClusterRecord upgraded = agree(mixed, NEW, NEW, NEW);
    assertThat(List.of(upgraded.getProtocol(), upgraded.getFormat())).containsExactly(2, 3);
    assertThat(NEW.within(upgraded).meets(OLD)).isFalse();
    assertThat(agree(upgraded, NEW, OLD)).isEqualTo(upgraded);
  }

  @Test
  void anOldNodeThatHasSeenTheUpgradeMeetsNobody() {
    ClusterRecord upgraded = agree(ClusterRecord.getDefaultInstance(), NEW);

    assertThat(OLD.within(upgraded).meets(NEW)).isFalse();
  }

  private static ClusterRecord agree(ClusterRecord cluster, Versions... nodes) {
    return Versions.agree(
        cluster,
        Arrays.stream(nodes)
            .map(
                node ->
                    NodeRecord.newBuilder()
                        .setInfo(
                            NodeInfo.newBuilder()
                                .setMaxProtocol(node.maxProtocol())
                                .setMaxFormat(node.maxFormat()))
                        .build())
            .toList());
  }
}
