package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.SaslSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.contract.settings.TestSettings;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class PasswordsTest {
  private static final SecuritySettings SETTINGS =
      SaslSettings.with(Map.of("sasl.jaas.config", "M required user_admin=\"root\";"));

  private final AtomicLong nanos = new AtomicLong();
  private final Accounts accounts = new Accounts(SETTINGS, nanos::get);
  private final Passwords passwords = new Passwords(SETTINGS, accounts, () -> "cluster");

  @AfterEach
  void stop() {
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
    accounts.caughtUp();
    String opening = "n,,n=ann,r=x";
    List<String> salts = new ArrayList<>();
    for (int round = 0; round < 2; round++) {
      String challenge =
          new SaslLogin(
                  new SignIns(SETTINGS.listener(ListenerName.KAFKA), passwords),
                  "SCRAM-SHA-512",
                  "")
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
  void aFloodFromOneHostIsRefusedAndSparesEverybodyElse() {
    accounts.caughtUp();
    store("ann", "secret");
    check("admin", "root").join();
    List<CompletableFuture<Principal>> flood;
    // A check takes this lock, so none ends meanwhile.
    synchronized (passwords) {
      flood =
          IntStream.range(0, 1000)
              .mapToObj(each -> passwords.check("ann", "guess" + each, "guesser"))
              .toList();
      assertThat(check("admin", "root"))
          .isCompletedWithValueMatching(who -> who.name().equals("admin"));
    }

    assertThat(check("ann", "secret").join().name()).isEqualTo("ann");
    assertThat(flood)
        .filteredOn(guess -> refusal(guess).getCode() == ErrorCode.THROTTLING_QUOTA_EXCEEDED)
        .hasSize(1000 - 64);
  }

  @Test
  void guessersWhoFillTheQueueHoldUpNoAdministrator() {
    List<CompletableFuture<Principal>> guesses;
    // A check takes this lock, so none ends meanwhile.
    synchronized (passwords) {
      guesses =
          IntStream.range(0, 600)
              .mapToObj(each -> passwords.check("ann", "guess" + each, "host" + each))
              .toList();

      assertThat(guesses.get(599)).isCompletedExceptionally();
      assertThat(passwords.hash("bob", "new")).succeedsWithin(Duration.ofMinutes(1));
    }
    // Guesses that were still queued would be audited in the middle of the next test.
    assertThat(guesses).allSatisfy(guess -> assertThat(guess).failsWithin(Duration.ofMinutes(1)));
  }

  @Test
  void aStartingNodeTrustsTheUsersOnItsDiskOnlyOnceItHasGivenUpOnTheController() {
    accounts.settings(TestSettings.of(Map.of("broker.id", "1", "log.dirs", "d")).cluster(Map.of()));
    store("ann", "secret");

    assertThat(refusal(check("ann", "secret")).getCode()).isEqualTo(ErrorCode.BROKER_NOT_AVAILABLE);
    nanos.set(TimeUnit.SECONDS.toNanos(5));
    assertThat(check("ann", "secret").join().name()).isEqualTo("ann");
  }

  @Test
  void aRememberedPasswordStopsWorkingWhenItIsReplacedOrItsUserIsDeleted() {
    accounts.caughtUp();
    store("ann", "old");
    Principal before = check("ann", "old").join();
    store("ann", "new");
    Principal after = check("ann", "new").join();

    assertThat(accounts.stillHolds(before)).isFalse();
    assertThat(refusal(check("ann", "old")).getCode())
        .isEqualTo(ErrorCode.SASL_AUTHENTICATION_FAILED);
    accounts.user("ann", null);
    assertThat(accounts.stillHolds(after)).isFalse();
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
