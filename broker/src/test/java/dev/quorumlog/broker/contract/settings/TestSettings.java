package dev.quorumlog.broker.contract.settings;

import java.util.Map;
import java.util.Optional;

/** A node's settings from one map, as if each were given with {@code --set}. */
public final class TestSettings {
  private TestSettings() {}

  public static NodeSettings of(Map<String, String> typed) {
    return NodeSettings.load(Optional.empty(), Map.of(), typed);
  }
}
