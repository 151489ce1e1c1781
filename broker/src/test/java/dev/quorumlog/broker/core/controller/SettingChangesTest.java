package dev.quorumlog.broker.core.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.settings.TestSettings;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SettingChangesTest {
  private static final Map<String, String> LZ4 = Map.of("compression.type", "lz4");

  private final ClusterMetadata metadata =
      new ClusterMetadata(TestSettings.of(Map.of("broker.id", "1", "log.dirs", "data")));
  private final SettingChanges changes = new SettingChanges(metadata);

  @Test
  void aValueThatAnOlderNodeWouldNotHonourIsStoredOnlyOnceAllAreUpgraded() {
    var onCluster = AlterClusterSettingsRequest.newBuilder().putAllSet(LZ4).build();
    setFormat(1);
    assertThatThrownBy(() -> changes.mergeTopic(Map.of(), LZ4, List.of()))
        .hasMessageContaining("Finish the upgrade");
    assertThatThrownBy(() -> changes.alterCluster(onCluster, new ArrayList<>()))
        .hasMessageContaining("Finish the upgrade");

    setFormat(2);
    assertThat(changes.mergeTopic(Map.of(), LZ4, List.of())).isEqualTo(LZ4);
  }

  private void setFormat(int format) {
    metadata.apply(
        List.of(MetadataRows.of(metadata.cluster().toBuilder().setFormat(format).build())));
  }
}
