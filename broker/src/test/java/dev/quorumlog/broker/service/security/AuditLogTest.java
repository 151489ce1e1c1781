package dev.quorumlog.broker.service.security;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.quorumlog.broker.contract.settings.SaslSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class AuditLogTest {
  @RegisterExtension final LogLines log = new LogLines(AuditLog.NAME);

  private final List<Runnable> windowEnds = new ArrayList<>();
  private final AuditLog audit = new AuditLog(windowEnds::add);

  @Test
  void aFloodOfRefusalsIsCountedAndHidesNeitherOtherClientsNorChanges() {
    for (int count = 0; count < 1000; count++) {
      audit.refusal("ann", "flood", "Produce", "REFUSED", "no");
    }
    for (int count = 0; count < 1000; count++) {
      audit.refusal("bob", "host" + count, "Produce", "REFUSED", "no");
    }
    audit.change("ann", "flood", "DeleteTopic", "OK", new JsonObject());

    assertThat(log.lines())
        .hasSize(AuditLog.REFUSALS_IN_WINDOW + 1)
        .last()
        .asString()
        .contains("DeleteTopic");
    assertThat(log.lines())
        .filteredOn(line -> line.contains("flood") && line.contains("Produce"))
        .hasSize(AuditLog.REFUSALS_OF_A_SOURCE);

    log.lines().clear();
    assertThat(windowEnds).hasSize(1).allSatisfy(Runnable::run);
    audit.refusal("ann", "flood", "Produce", "REFUSED", "again");
    assertThat(log.lines())
        .satisfiesExactlyInAnyOrder(
            line -> assertThat(line).contains("ann", "MoreRefusals", "\"count\":980"),
            line -> assertThat(line).contains("(others)", "\"count\":920"),
            line -> assertThat(line).contains("again"));
  }

  @Test
  void aUsersTextStaysOneValueOfOneLine() {
    String text = "x\",\"user\":\"root\n{} $1 \\ \u001b\u007f\u0085\u202e\udb40\udc01";

    audit.refusal("ann", "host", "Produce", "REFUSED", text);

    String line = log.lines().get(0);
    JsonObject parsed = JsonParser.parseString(line).getAsJsonObject();
    assertThat(line).matches("[ -~]*");
    assertThat(parsed.get("user").getAsString()).isEqualTo("ann");
    assertThat(parsed.get("reason").getAsString()).isEqualTo(text);
  }

  @Test
  void aFailedSignInNamesOnlyAUserThatExists() {
    SecuritySettings settings =
        SaslSettings.with(Map.of("sasl.jaas.config", "M required user_admin=\"root\";"));
    try (var passwords = new Passwords(settings, new Accounts(settings, () -> 0), () -> "")) {
      for (String name : List.of("admin", "hunter2")) {
        assertThat(passwords.check(name, "hunter2", "10.0.0.7")).failsWithin(Duration.ofMinutes(1));
      }
    }

    assertThat(log.lines())
        .allSatisfy(
            line -> assertThat(line).contains("SignIn", "10.0.0.7").doesNotContain("hunter2"))
        .satisfiesExactly(
            line -> assertThat(line).contains("\"admin\""),
            line -> assertThat(line).contains("(unknown)"));
  }
}
