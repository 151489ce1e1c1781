package dev.quorumlog.broker.service.security;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.common.base.Splitter;
import com.google.common.base.Throwables;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.ListenerSettings;
import dev.quorumlog.broker.contract.settings.TokenSettings;
import dev.quorumlog.v1.ErrorCode;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** Finds out who the clients of one listener are: by password, by token or by certificate. */
public final class SignIns implements AutoCloseable {
  private static final int MOMENT_MILLIS = 50;
  private static final String BASIC = "Basic ";
  private static final String BEARER = "Bearer ";

  private record Connection(String host, int port) {}

  private record Slowed(String header, long millis, CompletableFuture<Principal> outcome) {}

  private final ListenerSettings settings;
  private final Passwords passwords;
  private final @Nullable Tokens tokens;
  private final boolean takesPasswords;
  private final Map<Connection, Slowed> slowed = new ConcurrentHashMap<>();

  /** The user whose password a connection has shown. Guessers beside it do not slow its calls. */
  private final Cache<Connection, String> proven =
      CacheBuilder.newBuilder()
          .maximumSize(50_000)
          .expireAfterAccess(Duration.ofMinutes(10))
          .build();

  public SignIns(ListenerSettings settings, Passwords passwords) {
    this.settings = settings;
    this.passwords = passwords;
    tokens = settings.tokens().map(Tokens::new).orElse(null);
    takesPasswords =
        tokens == null || !settings.mechanisms().stream().allMatch(TokenSettings.MECHANISM::equals);
  }

  /** Whether a password or a token names the user. Otherwise a certificate does. */
  public boolean hasSasl() {
    return settings.protocol().hasSignIn();
  }

  public List<String> mechanisms() {
    return settings.mechanisms();
  }

  /** How long a Kafka client's sign-in holds from now; 0 for as long as its connection. */
  public long sessionMillis(Principal who, String mechanism) {
    long longest = settings.maxSessionMillis(mechanism);
    if (!who.expires()) {
      return longest;
    }
    long left = Math.max(1, who.expiresAtMillis() - System.currentTimeMillis());
    return longest == 0 ? left : Math.min(longest, left);
  }

  /**
   * The holder of a session's certificate, or ANONYMOUS if it has none. Throws {@link
   * RefusedException} if the mapping rules make no user of it.
   */
  public Principal holderOf(SSLSession session, String host) {
    if (session.getValue(Principal.class.getName()) instanceof Principal known) {
      return known;
    }
    Principal holder;
    try {
      String subject = session.getPeerPrincipal().getName();
      holder =
          settings
              .principalRules()
              .userOf(subject)
              .filter(Principal::isWellFormed)
              .map(name -> new Principal(name, Principal.NO_STAMP))
              .orElseThrow(
                  () ->
                      refuse(
                          host,
                          "ssl.principal.mapping.rules makes no user of " + quote(subject) + "."));
    } catch (SSLPeerUnverifiedException none) {
      holder = Principal.ANONYMOUS;
    }
    session.putValue(Principal.class.getName(), holder);
    return holder;
  }

  /**
   * Who sends a gRPC or HTTP request: by its Authorization header in the Basic or Bearer scheme or,
   * on a listener without SASL, by its certificate.
   */
  public CompletableFuture<Principal> identify(
      @Nullable String header, Supplier<SSLSession> tls, String host, int port) {
    if (!hasSasl()) {
      return CompletableFuture.supplyAsync(() -> holderOf(tls.get(), host), Runnable::run);
    }
    if (header != null && hasScheme(header, BASIC) && takesPasswords) {
      return checkBasic(header, new Connection(host, port));
    }
    if (header != null && hasScheme(header, BEARER)) {
      return checkToken(header.substring(BEARER.length()).strip(), host);
    }
    if (!takesPasswords) {
      return failedFuture(
          refuse(
              host,
              "This listener needs a Bearer token, and takes no passwords: sasl.enabled.mechanisms has only OAUTHBEARER."));
    }
    return failedFuture(
        refuse(
            host,
            "This listener needs a user name and a password, in an Authorization: Basic header"
                + (tokens == null ? "" : ", or a Bearer token")
                + ". The CLI takes them from --command-config."));
  }

  /** HTTP's challenges for the schemes that {@link #identify} takes. A certificate has none. */
  public List<String> challenges() {
    List<String> offered = new ArrayList<>();
    if (hasSasl() && takesPasswords) {
      offered.add(BASIC + "realm=\"quorumlog\", charset=\"UTF-8\"");
    }
    if (hasSasl() && tokens != null) {
      offered.add(BEARER + "realm=\"quorumlog\"");
    }
    return offered;
  }

  /** Whether a new check for that connection would have to wait for more than a moment. */
  public boolean isBusy(String host, int port) {
    Slowed turn = slowed.get(new Connection(host, port));
    return passwords.isBusy()
        || (tokens != null && tokens.isBusy())
        || (turn != null && turn.millis() > MOMENT_MILLIS);
  }

  @Override
  public void close() {
    if (tokens != null) {
      tokens.close();
    }
  }

  Passwords passwords() {
    return passwords;
  }

  CompletableFuture<Principal> checkToken(String token, String host) {
    if (tokens == null) {
      return failedFuture(
          refuse(
              host, "This listener takes no tokens: sasl.enabled.mechanisms lacks OAUTHBEARER."));
    }
    return tokens
        .check(token, host)
        .whenComplete(
            (who, failure) -> {
              if (failure != null
                  && Throwables.getRootCause(failure) instanceof RefusedException refused) {
                passwords.auditStranger(host, refused.refusal().getMessage());
              }
            });
  }

  /** As in Kafka, a listener's own users have a password for PLAIN, beside any that is stored. */
  CompletableFuture<Principal> checkPassword(String name, String password, String host) {
    String own = settings.passwords().get(name);
    return own != null && MessageDigest.isEqual(password.getBytes(UTF_8), own.getBytes(UTF_8))
        ? completedFuture(new Principal(name, Principal.NO_STAMP))
        : passwords.check(name, password, host);
  }

  RefusedException refuse(String host, String reason) {
    passwords.auditStranger(host, reason);
    return new RefusedException(ErrorCode.SASL_AUTHENTICATION_FAILED, reason);
  }

  private CompletableFuture<Principal> checkBasic(String header, Connection from) {
    List<String> pair;
    try {
      byte[] bytes = Base64.getDecoder().decode(header.substring(BASIC.length()).strip());
      pair = Splitter.on(':').limit(2).splitToList(new String(bytes, UTF_8));
    } catch (IllegalArgumentException notBase64) {
      pair = List.of();
    }
    if (pair.size() < 2) {
      return failedFuture(passwords.attempt(from.host()).apply(""));
    }
    String name = pair.get(0);
    String password = pair.get(1);
    if (name.equals(proven.getIfPresent(from))) {
      return checkPassword(name, password, from.host());
    }
    Supplier<CompletableFuture<Principal>> check =
        () ->
            checkPassword(name, password, from.host())
                .thenApply(
                    who -> {
                      proven.put(from, name);
                      return who;
                    });
    long delay = passwords.slowdown().delayMillis(from.host(), name);
    if (delay == 0) {
      return check.get();
    }
    // One guess at a time, or a connection with many streams would not be slowed at all.
    Slowed turn =
        slowed.computeIfAbsent(
            from, first -> new Slowed(header, delay, passwords.slowdown().after(delay, check)));
    return turn.header().equals(header)
        ? turn.outcome().whenComplete((who, failure) -> slowed.remove(from, turn))
        : CheckQueue.tooMany();
  }

  private static boolean hasScheme(String header, String scheme) {
    return header.regionMatches(true, 0, scheme, 0, scheme.length());
  }
}
