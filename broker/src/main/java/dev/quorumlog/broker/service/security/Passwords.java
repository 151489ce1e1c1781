package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.common.base.CharMatcher;
import com.google.common.base.Suppliers;
import com.google.common.base.Ticker;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.hash.HashCode;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.ScramSecret;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Checks passwords, on threads of its own. An unknown user costs the same work and gets the same
 * answer as a wrong password.
 */
public final class Passwords implements AutoCloseable {
  /** The longest password, in UTF-8. */
  public static final int MAX_BYTES = 512;

  private static final String UNKNOWN_USER = "(unknown)";
  private static final int MAX_REMEMBERED = 10_000;
  private static final int SALT_BYTES = 24;

  private record NodeUsers(String clusterId, Map<String, Password> passwords) {}

  private final SecuritySettings settings;
  private final Accounts accounts;
  private final Supplier<String> clusterId;
  private final SecureRandom random = new SecureRandom();
  private final CheckQueue checks =
      new CheckQueue("password", Math.max(1, Runtime.getRuntime().availableProcessors() / 4));

  /** Apart from the checks, so that guessers cannot hold up SCRAM or an administrator. */
  private final CheckQueue errands = new CheckQueue("scram", 1);

  private final Supplier<Slowdown> slowdown;

  /** Keyed by a secret of this run, so that what is remembered is no password. */
  private final Supplier<HashFunction> fingerprint = Suppliers.memoize(this::newFingerprint);

  private final Supplier<Cache<HashCode, Principal>> remembered =
      Suppliers.memoize(() -> CacheBuilder.newBuilder().maximumSize(MAX_REMEMBERED).build());
  private @Nullable NodeUsers nodeUsers;

  public Passwords(SecuritySettings settings, Accounts accounts, Supplier<String> clusterId) {
    this.settings = settings;
    this.accounts = accounts;
    this.clusterId = clusterId;
    slowdown =
        Suppliers.memoize(
            () -> new Slowdown(settings.wrongPasswordMillis(), Ticker.systemTicker()));
  }

  /** Checks a password. One that has passed before is answered at once, with no hashing. */
  CompletableFuture<Principal> check(String name, String password, String host) {
    if (!isWellFormed(password)) {
      return failedFuture(attempt(host).apply(name));
    }
    HashCode shown =
        fingerprint
            .get()
            .newHasher()
            .putInt(name.length())
            .putUnencodedChars(name)
            .putUnencodedChars(password)
            .hash();
    Principal known = remembered.get().getIfPresent(shown);
    if (known != null && accounts.stillHolds(known)) {
      return completedFuture(known);
    }
    return checks.share(shown, host, () -> verify(name, password, host, shown));
  }

  boolean isBusy() {
    return checks.isBusy();
  }

  Slowdown slowdown() {
    return slowdown.get();
  }

  /** Hashes a new password for storing. */
  public CompletableFuture<Password> hash(String name, String password) {
    return errand(() -> derive(name, password, Credentials.newStamp()));
  }

  /**
   * Hashes a new password that works beside an old one for a while. SCRAM names the salt before the
   * client shows which it has, so they must share it.
   */
  public CompletableFuture<Password> hashBeside(Password old, String password, long keepMillis) {
    return errand(
        () -> {
          var hashed = Password.newBuilder().setStamp(Credentials.newStamp());
          for (Scram scram : Scram.values()) {
            ScramSecret like = old.hasSha256() ? old.getSha256() : old.getSha512();
            like = scram.isIn(old) ? scram.secretIn(old) : like;
            scram.put(hashed, scram.derive(password, like.getSalt(), like.getIterations()));
          }
          return hashed.setOld(old).setOldUntilMs(accounts.nowMillis() + keepMillis).build();
        });
  }

  /**
   * A user's hashes, or a decoy's that look the same. Call it only within an {@link #errand} or a
   * check.
   */
  Password lookUp(String name) {
    Password own = nodeUsers().get(name);
    Password stored = accounts.storedPassword(name);
    Password.Builder found =
        (own != null ? own : Objects.requireNonNullElse(stored, Password.getDefaultInstance()))
            .toBuilder();
    for (Scram scram : Scram.values()) {
      ScramSecret decoy = scram.decoy(saltOf(name), random);
      if (!scram.isIn(found.build())) {
        scram.put(found, decoy);
      }
    }
    return found.build();
  }

  /** Runs work that only an administrator can make slow. */
  <T> CompletableFuture<T> errand(Supplier<T> work) {
    return errands.run(work);
  }

  /** Starts a sign-in. The function notes its failure, and gives the one refusal for every kind. */
  Function<String, RefusedException> attempt(String host) {
    BiFunction<ErrorCode, String, Refusal> refusals = accounts.refusals();
    return name -> {
      slowdown().failed(host, name);
      // A name that is nobody's may be a password in the wrong field.
      boolean known = accounts.isDefinedByNode(name) || accounts.storedPassword(name) != null;
      auditFailure(known ? name : UNKNOWN_USER, host, "The user name or the password is wrong.");
      return new RefusedException(
          refusals.apply(
              ErrorCode.SASL_AUTHENTICATION_FAILED, "The user name or the password is wrong."));
    };
  }

  String nonce() {
    byte[] bytes = new byte[SALT_BYTES];
    random.nextBytes(bytes);
    return Base64.getEncoder().encodeToString(bytes);
  }

  /** Whether text could be a password at all. */
  public static boolean isWellFormed(String password) {
    return !password.isEmpty()
        && password.getBytes(UTF_8).length <= MAX_BYTES
        && CharMatcher.javaIsoControl().matchesNoneOf(password);
  }

  @Override
  public void close() {
    checks.close();
    errands.close();
  }

  /** Notes a sign-in that failed before it named a user. */
  void auditStranger(String host, String reason) {
    auditFailure(UNKNOWN_USER, host, reason);
  }

  private void auditFailure(String user, String host, String reason) {
    accounts
        .audit()
        .refusal(user, host, "SignIn", ErrorCode.SASL_AUTHENTICATION_FAILED.name(), reason);
  }

  private Principal verify(String name, String password, String host, HashCode shown) {
    Function<String, RefusedException> wrong = attempt(host);
    Password current = lookUp(name);
    for (Password expected : List.of(current, current.getOld())) {
      for (Scram scram :
          expected.getByMechanism() ? List.of(Scram.values()) : List.of(Scram.SHA_256)) {
        if (scram.isIn(expected) && scram.matches(password, scram.secretIn(expected))) {
          Principal who = new Principal(name, expected.getStamp());
          remembered.get().put(shown, who);
          return who;
        }
      }
    }
    throw wrong.apply(name);
  }

  private synchronized Map<String, Password> nodeUsers() {
    String cluster = clusterId.get();
    if (nodeUsers == null || !nodeUsers.clusterId().equals(cluster)) {
      Map<String, Password> derived = new HashMap<>();
      settings
          .passwords()
          .forEach(
              (name, password) -> derived.put(name, derive(name, password, Principal.NO_STAMP)));
      nodeUsers = new NodeUsers(cluster, derived);
    }
    return nodeUsers.passwords();
  }

  private Password derive(String name, String password, long stamp) {
    ByteString salt = saltOf(name);
    return Password.newBuilder()
        .setStamp(stamp)
        .setSha256(Scram.SHA_256.derive(password, salt, Scram.ITERATIONS))
        .setSha512(Scram.SHA_512.derive(password, salt, Scram.ITERATIONS))
        .build();
  }

  /**
   * SCRAM shows the salt to whoever asks. This one differs for each user and each cluster, whose id
   * is random, yet every node gives the same for a name whether or not it is a user's.
   */
  private ByteString saltOf(String name) {
    return ByteString.copyFrom(
        Hashing.sha256().hashString(clusterId.get() + "/" + name, UTF_8).asBytes(), 0, SALT_BYTES);
  }

  private HashFunction newFingerprint() {
    byte[] key = new byte[32];
    random.nextBytes(key);
    return Hashing.hmacSha256(key);
  }
}
