package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Sets;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import com.google.common.util.concurrent.RateLimiter;
import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.KeySourceException;
import com.nimbusds.jose.jwk.source.JWKSource;
import com.nimbusds.jose.jwk.source.JWKSourceBuilder;
import com.nimbusds.jose.proc.BadJOSEException;
import com.nimbusds.jose.proc.DefaultJOSEObjectTypeVerifier;
import com.nimbusds.jose.proc.JWSVerificationKeySelector;
import com.nimbusds.jose.proc.SecurityContext;
import com.nimbusds.jose.util.DefaultResourceRetriever;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import com.nimbusds.jwt.proc.DefaultJWTClaimsVerifier;
import com.nimbusds.jwt.proc.DefaultJWTProcessor;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.TokenSettings;
import dev.quorumlog.v1.ErrorCode;
import java.net.MalformedURLException;
import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks signed tokens against a provider's published keys, on a thread of its own. */
final class Tokens implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Tokens.class);
  private static final int FETCH_MILLIS = 3000;
  private static final int MAX_JWKS_BYTES = 1 << 20;

  /** A token that names an unknown key has the keys fetched again, but not more often than this. */
  private static final int REFETCH_MILLIS = 1000;

  private static final Duration KEYS_KEPT_IN_AN_OUTAGE = Duration.ofDays(1);

  private final TokenSettings settings;
  private final DefaultJWTProcessor<SecurityContext> processor = new DefaultJWTProcessor<>();
  private final CheckQueue checks = new CheckQueue("token", 1);
  private final RateLimiter logRate = RateLimiter.create(0.1);
  private final Cache<HashCode, Principal> remembered =
      CacheBuilder.newBuilder().maximumSize(10_000).expireAfterWrite(Duration.ofMinutes(1)).build();

  Tokens(TokenSettings settings) {
    this.settings = settings;
    // Only public-key algorithms: with an HMAC, a published key would be enough to sign.
    processor.setJWSKeySelector(
        new JWSVerificationKeySelector<>(
            Sets.union(JWSAlgorithm.Family.RSA, JWSAlgorithm.Family.EC), keys(settings)));
    processor.setJWSTypeVerifier(
        new DefaultJOSEObjectTypeVerifier<>(
            JOSEObjectType.JWT,
            new JOSEObjectType("at+jwt"),
            new JOSEObjectType("application/at+jwt"),
            null));
    var claims =
        new DefaultJWTClaimsVerifier<SecurityContext>(
            new HashSet<>(settings.audiences()),
            new JWTClaimsSet.Builder().issuer(settings.issuer()).build(),
            Sets.newHashSet("exp", settings.userClaim()),
            null);
    claims.setMaxClockSkew(settings.clockSkewSeconds());
    processor.setJWTClaimsSetVerifier(claims);
  }

  /** Fails with a refusal that says what is wrong with the token, and never quotes it. */
  CompletableFuture<Principal> check(String token, String host) {
    HashCode shown = Hashing.sha256().hashString(token, UTF_8);
    Principal known = remembered.getIfPresent(shown);
    if (known != null && known.expiresAtMillis() > System.currentTimeMillis()) {
      return completedFuture(known);
    }
    return checks.share(
        shown,
        host,
        () -> {
          Principal who = verify(token);
          remembered.put(shown, who);
          return who;
        });
  }

  boolean isBusy() {
    return checks.isBusy();
  }

  @Override
  public void close() {
    checks.close();
  }

  private Principal verify(String token) {
    try {
      JWTClaimsSet claims = processor.process(SignedJWT.parse(token), null);
      if (!(claims.getClaim(settings.userClaim()) instanceof String name)
          || !Principal.isWellFormed(name)
          || claims.getExpirationTime() == null) {
        throw wrong("its claims give no user's name or no end");
      }
      Instant end = claims.getExpirationTime().toInstant().plusSeconds(settings.clockSkewSeconds());
      return new Principal(name, Principal.NO_STAMP, end.toEpochMilli());
    } catch (ParseException | IllegalArgumentException e) {
      throw wrong("it is not a signed JWT");
    } catch (KeySourceException e) {
      if (logRate.tryAcquire()) {
        log.warn(
            "The keys for tokens cannot be fetched from {}: {}", settings.keys(), e.toString());
      }
      throw new RefusedException(
          ErrorCode.BROKER_NOT_AVAILABLE, "The broker cannot fetch the keys for tokens just now.");
    } catch (BadJOSEException | JOSEException e) {
      throw wrong(Refusals.quote(String.valueOf(e.getMessage())));
    }
  }

  private static RefusedException wrong(String reason) {
    return new RefusedException(
        ErrorCode.SASL_AUTHENTICATION_FAILED, "The token is refused: " + reason + ".");
  }

  private static JWKSource<SecurityContext> keys(TokenSettings settings) {
    try {
      return JWKSourceBuilder.create(
              settings.keys().toURL(),
              new DefaultResourceRetriever(FETCH_MILLIS, FETCH_MILLIS, MAX_JWKS_BYTES))
          .cache(settings.refreshMillis(), FETCH_MILLIS)
          .refreshAheadCache(false)
          .rateLimited(REFETCH_MILLIS)
          .outageTolerant(KEYS_KEPT_IN_AN_OUTAGE.toMillis())
          .build();
    } catch (MalformedURLException e) {
      throw new IllegalStateException("the settings have checked it", e);
    }
  }
}
