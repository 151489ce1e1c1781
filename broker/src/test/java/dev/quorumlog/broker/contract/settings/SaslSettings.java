package dev.quorumlog.broker.contract.settings;

import java.util.HashMap;
import java.util.Map;

/** The security settings of a node whose Kafka listener asks for passwords. */
public final class SaslSettings {
  private SaslSettings() {}

  public static SecuritySettings with(Map<String, String> more) {
    var settings = new HashMap<>(Map.of("broker.id", "1", "log.dirs", "d"));
    settings.put("listener.security.protocol.map", "KAFKA:SASL_PLAINTEXT");
    settings.putAll(more);
    return TestSettings.of(settings).security();
  }
}
