package dev.quorumlog.broker.service.security;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.settings.SaslSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.contract.settings.TestSettings;
import dev.quorumlog.internal.UserRecord;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Settings that look locked and are not get a warning. */
class OpenListenersTest {
  @RegisterExtension final LogLines log = new LogLines(Accounts.class.getName());

  @Test
  void aBrokerWithNoSignInSaysOnceThatItIgnoresTheClustersUsers() {
    SecuritySettings open = TestSettings.of(Map.of("broker.id", "1", "log.dirs", "d")).security();
    for (SecuritySettings settings : List.of(open, SaslSettings.with(Map.of()))) {
      var accounts = new Accounts(settings, () -> 0);
      accounts.user("ann", UserRecord.getDefaultInstance());
      accounts.user("bob", UserRecord.getDefaultInstance());
    }

    assertThat(log.lines()).singleElement().asString().contains("may do anything");
  }

  @Test
  void peersThatAreKnownOnlyByTheirHostsAreNamed() {
    var settings = new HashMap<>(Map.of("broker.id", "1", "log.dirs", "d"));
    settings.put("listener.security.protocol.map", "PEER:SSL");
    settings.put("ssl.keystore.location", "node.p12");
    settings.put("ssl.truststore.location", "ca.p12");
    assertThat(TestSettings.of(settings).warnings())
        .anyMatch(warning -> warning.contains("ssl.peer.subject.pattern is unset"));

    settings.put("ssl.peer.subject.pattern", "CN=node");
    assertThat(TestSettings.of(settings).warnings())
        .noneMatch(warning -> warning.contains("ssl.peer.subject.pattern"));
  }
}
