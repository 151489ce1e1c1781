package dev.quorumlog.broker.service.security;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.internal.Password;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The conversation is the example in RFC 7677, section 3. */
class ScramLoginTest {
  private static final String CLIENT_NONCE = "rOprNGfwEbeRWgbNEkqO";
  private static final String SERVER_NONCE = "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
  private static final String SALT = "W22ZaJ0SNY7soEsUEjb6gQ==";
  private static final String FIRST = "n,,n=user,r=" + CLIENT_NONCE;
  private static final String FINAL =
      "c=biws,r=" + CLIENT_NONCE + SERVER_NONCE + ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";
  private static final Password PENCIL = stored("pencil");

  private final ScramLogin login = new ScramLogin(Scram.SHA_256, name -> PENCIL, SERVER_NONCE);

  @Test
  void theStandardsExampleSignsInOnce() {
    SaslLogin.Step challenge = login.take(FIRST).orElseThrow();
    SaslLogin.Step last = login.take(FINAL).orElseThrow();

    assertThat(challenge.user()).isNull();
    assertThat(challenge.challenge().toStringUtf8())
        .isEqualTo("r=" + CLIENT_NONCE + SERVER_NONCE + ",s=" + SALT + ",i=4096");
    assertThat(last.challenge().toStringUtf8())
        .isEqualTo("v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
    assertThat(last.user()).isEqualTo(new Principal("user", 7));
    assertThat(login.take(FINAL)).isEmpty();
  }

  @Test
  void aProofForAnotherPasswordOrAnotherConversationFails() {
    for (ScramLogin other :
        List.of(
            new ScramLogin(Scram.SHA_256, name -> stored("pen"), SERVER_NONCE),
            new ScramLogin(Scram.SHA_256, name -> PENCIL, "fresh"))) {
      assertThat(other.take(FIRST)).isPresent();
      assertThat(other.take(FINAL)).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "n,a=admin,n=user,r=x",
        "p=tls-unique,,n=user,r=x",
        "n,,n=user,r=x,tokenauth=true",
        FINAL
      })
  void anOpeningThatIsMalformedOrAsksForMoreFails(String message) {
    assertThat(login.take(message)).isEmpty();
    assertThat(login.take(FIRST)).isEmpty();
  }

  @Test
  void changingAnyCharacterOfTheProofMessageFails() {
    // The last two hold only padding and bits that base64 drops.
    for (int index = 0; index < FINAL.length() - 2; index++) {
      ScramLogin fresh = new ScramLogin(Scram.SHA_256, name -> PENCIL, SERVER_NONCE);
      char[] changed = FINAL.toCharArray();
      changed[index] ^= 1;
      fresh.take(FIRST);
      assertThat(fresh.take(new String(changed))).as(new String(changed)).isEmpty();
    }
  }

  private static Password stored(String password) {
    return Password.newBuilder()
        .setStamp(7)
        .setSha256(
            Scram.SHA_256.derive(
                password, ByteString.copyFrom(Base64.getDecoder().decode(SALT)), 4096))
        .build();
  }
}
