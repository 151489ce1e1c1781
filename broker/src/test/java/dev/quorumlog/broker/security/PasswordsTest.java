package dev.quorumlog.broker.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.api.Failures;
import dev.quorumlog.broker.call.Refusals;
import dev.quorumlog.broker.settings.NodeSettings;
import dev.quorumlog.broker.settings.SecuritySettings;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class PasswordsTest {
  private static final SecuritySettings SETTINGS =
      NodeSettings.of(
              Map.of(
                  "broker.id",
                  "1",
                  "log.dirs",
                  "d",
                  "listener.security.protocol.map",
                  "KAFKA:SASL_PLAINTEXT",
                  "sasl.jaas.config",
                  "M required user_admin=\"root\";"))
          .security();

  private final Accounts accounts = new Accounts(SETTINGS);
  private final Passwords passwords = new Passwords(SETTINGS, accounts, () -> "cluster");
  private final Semaphore held = new Semaphore(0);

  @AfterEach
  void stop() {
    held.release(10_000);
    passwords.close();
  }

  @Test
  void aWrongPasswordAndAnUnknownUserGetTheSameRefusal() {
    accounts.caughtUp();
    store("ann", "pässword");

    assertThat(check("ann", "pässword").join().name()).isEqualTo("ann");
    assertThat(
            List.of(
                refusal(check("ann", "password")),
                refusal(check("ann", "pässword\0")),
                refusal(check("admin", "")),
                refusal(check("bob", "pässword")),
                refusal(check("ANONYMOUS", "x"))))
        .containsOnly(
            Refusals.of(
                ErrorCode.SASL_AUTHENTICATION_FAILED, "The user name or the password is wrong."));
  }

  @Test
  void scramShowsTheSameSaltBeforeAndAfterAUserExists() {
    String opening = "n,,n=ann,r=x";
    List<String> salts = new ArrayList<>();
    for (int round = 0; round < 2; round++) {
      String challenge =
          new SaslLogin(passwords, "SCRAM-SHA-512", "")
              .take(opening.getBytes(UTF_8))
              .join()
              .challenge()
              .toStringUtf8();
      salts.add(challenge.substring(challenge.indexOf(",s=")));
      store("ann", "secret");
    }

    assertThat(salts.get(0)).isEqualTo(salts.get(1));
    assertThat(passwords.lookUp("bob").getSha256().getSalt())
        .isNotEqualTo(passwords.lookUp("ann").getSha256().getSalt());
  }

  @Test
  void aFloodOfSignInsIsRefusedAndSparesThoseWhoHavePassed() {
    check("admin", "root").join();
    List<CompletableFuture<Boolean>> flood =
        IntStream.range(0, 1000)
            .mapToObj(
                each ->
                    passwords.slowly(
                        () -> {
                          held.acquireUninterruptibly();
                          return true;
                        }))
            .toList();

    assertThat(refusal(flood.get(999)).getCode()).isEqualTo(ErrorCode.THROTTLING_QUOTA_EXCEEDED);
    assertThat(check("admin", "root"))
        .isCompletedWithValueMatching(who -> who.name().equals("admin"));
  }

  @Test
  void aRememberedPasswordStopsWorkingWhenItIsReplacedOrItsUserIsDeleted() {
    accounts.caughtUp();
    store("ann", "old");
    Principal before = check("ann", "old").join();
    store("ann", "new");
    Principal after = check("ann", "new").join();

    assertThat(accounts.rightsOf(before)).isNull();
    assertThat(refusal(check("ann", "old")).getCode())
        .isEqualTo(ErrorCode.SASL_AUTHENTICATION_FAILED);
    accounts.user("ann", null);
    assertThat(accounts.rightsOf(after)).isNull();
    assertThat(refusal(check("ann", "new")).getCode())
        .isEqualTo(ErrorCode.SASL_AUTHENTICATION_FAILED);
  }

  @Test
  void theNodesOwnUsersNeedNoControllerAndHideStoredOnes() {
    store("admin", "lost");

    assertThat(check("admin", "root").join().name()).isEqualTo("admin");
    assertThat(refusal(check("admin", "lost")).getCode())
        .as("a node that may be out of date lets the client try another")
        .isEqualTo(ErrorCode.BROKER_NOT_AVAILABLE);
  }

  private CompletableFuture<Principal> check(String name, String password) {
    return passwords.check(name, password, "");
  }

  private void store(String name, String password) {
    accounts.user(
        name,
        UserRecord.newBuilder()
            .setName(name)
            .setPassword(passwords.hash(name, password).join())
            .build());
  }

  private static Refusal refusal(CompletableFuture<?> failing) {
    return failing.handle((value, failure) -> Failures.refusalOf(requireNonNull(failure))).join();
  }
}
