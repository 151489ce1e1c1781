package dev.quorumlog.it.security;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.RSASSASigner;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jose.jwk.gen.RSAKeyGenerator;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.PlainJWT;
import com.nimbusds.jwt.SignedJWT;
import dev.quorumlog.it.kit.Io;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Date;
import java.util.List;

/** An identity provider, whose public key is in a file. */
final class Issuer {
  private static final RSAKey KEY = newKey();

  private Issuer() {}

  /** Writes the JWKS, and gives the settings of a node that trusts it. */
  static List<String> settings(Path jwks) {
    Io.run(() -> Files.writeString(jwks, new JWKSet(KEY).toString()));
    return List.of(
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "sasl.oauthbearer.jwks.endpoint.url=" + jwks.toUri(),
        "sasl.oauthbearer.expected.issuer=https://id.example",
        "sasl.oauthbearer.expected.audience=orders",
        "sasl.oauthbearer.clock.skew.seconds=0");
  }

  static String token(String user, int seconds) {
    return signed(claims(user, seconds));
  }

  /** The administrator's, but expired, unsigned, for another audience and from another issuer. */
  static List<String> badTokens() {
    return List.of(
        token("admin", -5),
        new PlainJWT(claims("admin", 3600).build()).serialize(),
        signed(claims("admin", 3600).audience("billing")),
        signed(claims("admin", 3600).issuer("https://other.example")));
  }

  private static JWTClaimsSet.Builder claims(String user, int seconds) {
    return new JWTClaimsSet.Builder()
        .issuer("https://id.example")
        .audience("orders")
        .subject(user)
        .claim("scope", "log")
        .expirationTime(Date.from(Instant.now().plusSeconds(seconds)));
  }

  private static String signed(JWTClaimsSet.Builder claims) {
    var token =
        new SignedJWT(
            new JWSHeader.Builder(JWSAlgorithm.RS256).keyID("one").build(), claims.build());
    try {
      token.sign(new RSASSASigner(KEY));
    } catch (JOSEException e) {
      throw new AssertionError(e);
    }
    return token.serialize();
  }

  private static RSAKey newKey() {
    try {
      return new RSAKeyGenerator(2048).keyID("one").generate();
    } catch (JOSEException e) {
      throw new AssertionError(e);
    }
  }
}
