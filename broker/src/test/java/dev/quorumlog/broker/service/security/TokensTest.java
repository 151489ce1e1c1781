package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.ECDSASigner;
import com.nimbusds.jose.crypto.MACSigner;
import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.gen.ECKeyGenerator;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.PlainJWT;
import com.nimbusds.jwt.SignedJWT;
import com.sun.net.httpserver.HttpServer;
import dev.quorumlog.broker.contract.settings.TokenSettings;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.v1.ErrorCode;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import org.awaitility.Awaitility;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TokensTest {
  private final ECKey key = newKey("first");
  private volatile @Nullable List<JWK> published = List.of(key);
  private HttpServer provider;
  private Tokens tokens;

  @BeforeEach
  void startAProvider() throws IOException {
    provider = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    provider.createContext(
        "/",
        exchange -> {
          List<JWK> keys = published;
          exchange.sendResponseHeaders(keys == null ? 503 : 200, 0);
          exchange
              .getResponseBody()
              .write(keys == null ? new byte[0] : new JWKSet(keys).toString().getBytes(UTF_8));
          exchange.close();
        });
    provider.start();
    URI keys = URI.create("http://127.0.0.1:" + provider.getAddress().getPort() + "/");
    tokens =
        new Tokens(new TokenSettings(keys, "issuer", List.of("other", "log"), "sub", 30, 300_000));
  }

  @AfterEach
  void stop() {
    tokens.close();
    provider.stop(0);
  }

  @Test
  void aGoodTokenNamesItsUserUntilItEnds() throws JOSEException {
    Instant end = Instant.ofEpochSecond(Instant.now().getEpochSecond() + 60);

    assertThat(tokens.check(signed(key, claims().expirationTime(Date.from(end))), "").join())
        .isEqualTo(new Principal("ann", Principal.NO_STAMP, end.plusSeconds(30).toEpochMilli()));
  }

  @Test
  void everyOtherTokenIsRefusedForGood() throws JOSEException {
    var withPublishedKeyAsSecret =
        new SignedJWT(
            new JWSHeader.Builder(JWSAlgorithm.HS256).keyID("first").build(), claims().build());
    withPublishedKeyAsSecret.sign(new MACSigner(key.toECPublicKey().getEncoded()));
    List<String> bad =
        List.of(
            "",
            "a.b.c",
            new PlainJWT(claims().build()).serialize(),
            withPublishedKeyAsSecret.serialize(),
            signed(key, claims()).replaceAll("[^.]+$", ""),
            signed(newKey("first"), claims()),
            signed(newKey("unknown"), claims()),
            signed(key, claims().expirationTime(in(-60))),
            signed(key, claims().expirationTime(null)),
            signed(key, claims().notBeforeTime(in(600))),
            signed(key, claims().audience("elsewhere")),
            signed(key, claims().audience(List.of())),
            signed(key, claims().issuer("somebody")),
            signed(key, claims().issuer(null)),
            signed(key, claims().subject(null)),
            signed(key, claims().subject("a\nb")));

    assertThat(bad)
        .allSatisfy(
            token -> assertThat(outcome(token)).isEqualTo(ErrorCode.SASL_AUTHENTICATION_FAILED));
  }

  @Test
  void aProviderThatIsDownMeansTryAgainAndItsNewKeyIsFound() throws JOSEException {
    published = null;
    assertThat(outcome(signed(key, claims()))).isEqualTo(ErrorCode.BROKER_NOT_AVAILABLE);

    published = List.of(key);
    Awaitility.await().until(() -> outcome(signed(key, claims())) == ErrorCode.NONE);
    ECKey next = newKey("next");
    published = List.of(key, next);
    Awaitility.await().until(() -> outcome(signed(next, claims())) == ErrorCode.NONE);

    published = null;
    assertThat(outcome(signed(next, claims().subject("bob")))).isEqualTo(ErrorCode.NONE);
  }

  private ErrorCode outcome(String token) {
    return tokens
        .check(token, "")
        .handle(
            (who, failure) ->
                failure == null ? ErrorCode.NONE : Failures.refusalOf(failure).getCode())
        .join();
  }

  private static JWTClaimsSet.Builder claims() {
    return new JWTClaimsSet.Builder()
        .issuer("issuer")
        .audience("log")
        .subject("ann")
        .expirationTime(in(600));
  }

  private static Date in(int seconds) {
    return Date.from(Instant.now().plusSeconds(seconds));
  }

  private static String signed(ECKey by, JWTClaimsSet.Builder claims) throws JOSEException {
    var token =
        new SignedJWT(
            new JWSHeader.Builder(JWSAlgorithm.ES256).keyID(by.getKeyID()).build(), claims.build());
    token.sign(new ECDSASigner(by));
    return token.serialize();
  }

  private static ECKey newKey(String id) {
    try {
      return new ECKeyGenerator(Curve.P_256).keyID(id).generate();
    } catch (JOSEException e) {
      throw new AssertionError(e);
    }
  }
}
