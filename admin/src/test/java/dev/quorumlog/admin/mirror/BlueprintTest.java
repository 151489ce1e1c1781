package dev.quorumlog.admin.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.admin.copy.Defaults;
import dev.quorumlog.admin.mirror.source.Catalog.Value;
import java.util.Map;
import org.junit.jupiter.api.Test;

class BlueprintTest {
  private static final String MINIMUM = "min.insync.replicas";
  private static final String UNCLEAN = "unclean.leader.election.enable";
  private static final Defaults HERE =
      new Defaults(
          Map.of(MINIMUM, "2", UNCLEAN, "false", "retention.ms", "5", "cleanup.policy", "delete"),
          3);

  @Test
  void whatATopicInheritsComesOnlyIfItHasAnEffectAndDiffers() {
    Map<String, Value> inForce =
        Map.of(
            "retention.ms", new Value("-1", false),
            "cleanup.policy", new Value("delete", false),
            "segment.ms", new Value("7", false),
            "segment.bytes", new Value("2000000", true));

    assertThat(Blueprint.of("t", inForce, HERE, 3).configs())
        .isEqualTo(Map.of("retention.ms", "-1", "segment.bytes", "2000000"));
  }

  @Test
  void onlyATopicsOwnSettingWeakensDurability() {
    assertThat(durability("1", false)).isEmpty();
    assertThat(durability("3", false)).isEqualTo(Map.of(MINIMUM, "3"));
    assertThat(durability("1", true)).isEqualTo(Map.of(MINIMUM, "1", UNCLEAN, "true"));
  }

  private static Map<String, String> durability(String minimum, boolean own) {
    var inForce = Map.of(MINIMUM, new Value(minimum, own), UNCLEAN, new Value("true", own));
    return Blueprint.of("t", inForce, HERE, 3).configs();
  }

  @Test
  void whatCannotBeHonouredIsNamed() {
    Map<String, Value> inForce =
        Map.of("remote.storage.enable", new Value("true", true), MINIMUM, new Value("2", true));

    Blueprint alone = Blueprint.of("t", inForce, HERE, 1);

    assertThat(alone.configs()).isEmpty();
    assertThat(String.join(" ", alone.leftOut())).contains("no tiered storage", "has 1 replicas");
  }
}
