package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Ticker;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.SaslSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.contract.settings.TestSettings;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.Grant;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import javax.net.ssl.SSLSession;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SignInsTest {
  private static final SecuritySettings SETTINGS =
      SaslSettings.with(
          Map.of(
              "listener.security.protocol.map", "KAFKA:SASL_PLAINTEXT,GRPC:SASL_PLAINTEXT",
              "listener.name.grpc.plain.sasl.jaas.config", "M required user_local=\"here\";"));

  private final AtomicLong millis = new AtomicLong();
  private final Accounts accounts = new Accounts(SETTINGS, () -> 0, millis::get);
  @AutoClose private final Passwords passwords = new Passwords(SETTINGS, accounts, () -> "");
  private final SignIns signIns = new SignIns(SETTINGS.listener(ListenerName.GRPC), passwords);

  @BeforeEach
  void knowAnn() {
    accounts.caughtUp();
    store(passwords.hash("ann", "old").join());
  }

  @Test
  void anOldPasswordAndItsConnectionsWorkUntilItsTimeIsUp() {
    Principal before = basic("ann:old", "", 1).join();
    store(passwords.hashBeside(accounts.storedPassword("ann"), "new", 1000).join());

    assertThat(accounts.stillHolds(before)).isTrue();
    assertThat(basic("ann:old", "", 2).join()).isEqualTo(before);
    Principal after = basic("ann:new", "", 3).join();
    millis.set(1000);
    assertThat(accounts.stillHolds(before)).isFalse();
    assertThat(accounts.stillHolds(after)).isTrue();
    assertThatThrownBy(() -> basic("ann:old", "", 2).join()).hasMessageContaining("is wrong");
  }

  @Test
  void anExportedPasswordWorksWhenItIsImported() {
    store(
        Credentials.stored(
            Credentials.of(accounts.storedPassword("ann")).subList(1, 2), List.of()));

    assertThat(basic("ann:old", "", 1).join().name()).isEqualTo("ann");
  }

  @ParameterizedTest
  @CsvSource({
    "OAUTHBEARER,Bearer",
    "'OAUTHBEARER,SCRAM-SHA-512',Basic Bearer",
    "SCRAM-SHA-256,Basic"
  })
  void basicNeedsAMechanismWithPasswords(String mechanisms, String offered, @TempDir Path directory)
      throws IOException {
    Path keys = Files.writeString(directory.resolve("keys"), "{\"keys\":[]}");
    SecuritySettings settings =
        SaslSettings.with(
            Map.of(
                "listener.security.protocol.map", "GRPC:SASL_PLAINTEXT",
                "sasl.enabled.mechanisms", mechanisms,
                "sasl.oauthbearer.jwks.endpoint.url", keys.toUri().toString(),
                "sasl.oauthbearer.expected.issuer", "issuer",
                "sasl.oauthbearer.expected.audience", "orders"));
    String header = "Basic " + Base64.getEncoder().encodeToString("ann:old".getBytes(UTF_8));

    try (var listener = new SignIns(settings.listener(ListenerName.GRPC), passwords)) {
      CompletableFuture<Principal> who =
          listener.identify(header, Optional.<SSLSession>empty()::orElseThrow, "", 1);
      assertThat(listener.challenges())
          .map(challenge -> challenge.substring(0, challenge.indexOf(' ')))
          .containsExactly(offered.split(" "));
      if (offered.contains("Basic")) {
        assertThat(who.join().name()).isEqualTo("ann");
      } else {
        assertThatThrownBy(who::join).hasMessageContaining("takes no passwords");
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"node,CLUSTER_ACTION,false", "*,ALL,false", "node,ALTER,true", "bob,ALL,true"})
  void aDenyForOneHostKeepsACertificateFromBeingANodes(
      String denied, AclRule.Operation operation, boolean isNode) {
    var rule =
        AclRule.newBuilder()
            .setPrincipal("User:node")
            .setHost("*")
            .setOperation(AclRule.Operation.CLUSTER_ACTION)
            .setResource(AclRule.Resource.CLUSTER)
            .setName("kafka-cluster");
    var node = UserRecord.newBuilder().setName("node").addRules(rule.build());
    accounts.user("node", node.build());
    assertThat(accounts.holdsClusterAction("node")).isTrue();

    rule.setPrincipal("User:" + denied).setHost("10.0.0.7").setOperation(operation).setDeny(true);
    var holder = denied.equals("node") ? node : UserRecord.newBuilder().setName(denied);
    accounts.user(denied, holder.addRules(rule).build());

    assertThat(accounts.holdsClusterAction("node")).isEqualTo(isNode);
  }

  @Test
  void aListenersOwnUserSignsInOnlyThere() {
    var other = new SignIns(SETTINGS.listener(ListenerName.KAFKA), passwords);

    assertThat(basic("local:here", "", 1).join().name()).isEqualTo("local");
    assertThatThrownBy(() -> other.checkPassword("local", "here", "").join())
        .hasMessageContaining("is wrong");
  }

  /** Were each space tried as the token's start, a stranger could keep a listener's loop busy. */
  @Test
  void noSpaceAfterBearerIsTakenForTheToken() {
    byte[] spaces = ("n,,\1auth=Bearer" + " ".repeat(8000) + "\1\1").getBytes(UTF_8);

    assertThatThrownBy(() -> new SaslLogin(signIns, "OAUTHBEARER", "").take(spaces).join())
        .hasMessageContaining("malformed");
  }

  @Test
  void aGuesserWaitsAndLocksNobodyOut() {
    basic("ann:old", "shared", 1).join();
    for (int count = 0; count < 24; count++) {
      var unused = passwords.attempt("shared").apply("ann");
    }

    CompletableFuture<Principal> beside = basic("ann:old", "shared", 2);
    CompletableFuture<Principal> guess = basic("ann:guess", "shared", 3);
    assertThat(beside).as("a quick answer would tell that the password is right").isNotDone();
    assertThat(basic("ann:another", "shared", 3))
        .as("one guess at a time")
        .isCompletedExceptionally();
    assertThat(basic("ann:old", "shared", 1)).as("a connection that has signed in").isCompleted();
    assertThat(basic("ann:old", "elsewhere", 1)).isCompleted();
    assertThat(basic("local:here", "shared", 4)).isCompleted();
    assertThat(beside.join().name()).isEqualTo("ann");
    assertThatThrownBy(guess::join).hasMessageContaining("is wrong");
  }

  @Test
  void kafkasMechanismsWaitToo() {
    for (int count = 0; count < 24; count++) {
      var unused = passwords.attempt("shared").apply("local");
    }
    var scram = new SaslLogin(signIns, "SCRAM-SHA-256", "shared");
    scram.take("n,,n=local,r=x".getBytes(UTF_8)).join();

    var proof = scram.take("nonsense".getBytes(UTF_8));
    var plain = new SaslLogin(signIns, "PLAIN", "shared").take("\0local\0here".getBytes(UTF_8));
    passwords.errand(() -> "whatever was queued has run").join();
    assertThat(List.of(proof, plain)).noneMatch(CompletableFuture::isDone);
    assertThat(plain.join().user().name()).isEqualTo("local");
    assertThatThrownBy(proof::join).hasMessageContaining("is wrong");
  }

  @Test
  void whatHasNoRuleIsOpenOnlyOnceTheNodeHasHeardFromTheController() {
    var nanos = new AtomicLong();
    var open =
        new Accounts(
            SaslSettings.with(Map.of("allow.everyone.if.no.acl.found", "true")), nanos::get);
    open.settings(TestSettings.of(Map.of("broker.id", "1", "log.dirs", "d")).cluster(Map.of()));
    nanos.set(TimeUnit.MINUTES.toNanos(1));

    assertThat(open.rightsOf("ann", "").allowOnCluster(AclRule.Operation.ALTER)).isFalse();
    open.caughtUp();
    assertThat(open.rightsOf("ann", "").allowOnCluster(AclRule.Operation.ALTER)).isTrue();
    var watches = Grant.newBuilder().setResource(Grant.Resource.CLUSTER).setRight(Grant.Right.READ);
    open.user("bob", UserRecord.newBuilder().setName("bob").addGrants(watches).build());
    assertThat(open.rightsOf("ann", "").allowOnCluster(AclRule.Operation.ALTER)).isFalse();
  }

  @Test
  void theWaitGrowsToALimitAndEndsAfterAQuietMinute() {
    var nanos = new AtomicLong();
    var slowdown =
        new Slowdown(
            100,
            new Ticker() {
              @Override
              public long read() {
                return nanos.get();
              }
            });
    List<Long> waits = new ArrayList<>();
    for (int count = 0; count < 100; count++) {
      waits.add(slowdown.delayMillis("host", "ann"));
      assertThat(slowdown.delayMillis("host", "bob")).isZero();
      slowdown.failed("host", "ann");
    }

    assertThat(waits).startsWith(0L, 0L, 0L, 0L, 0L, 100L, 200L).endsWith(2000L, 2000L);
    assertThat(slowdown.delayMillis("host", "bob")).as("trying many names").isEqualTo(100);
    nanos.set(TimeUnit.MINUTES.toNanos(1));
    assertThat(slowdown.delayMillis("host", "ann")).isZero();
  }

  private CompletableFuture<Principal> basic(String pair, String host, int port) {
    String header = "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8));
    return signIns.identify(header, () -> null, host, port);
  }

  private void store(Password password) {
    accounts.user("ann", UserRecord.newBuilder().setName("ann").setPassword(password).build());
  }
}
