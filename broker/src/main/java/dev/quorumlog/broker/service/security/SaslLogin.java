package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.TokenSettings;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One client's sign-in, by any mechanism. Each step starts after the last has ended. */
public final class SaslLogin {
  /** Room for the longest name and password. */
  private static final int MAX_PASSWORD_MESSAGE_BYTES = 4096;

  /**
   * RFC 7628: whom to act for, and pairs that each end in a byte of 1. Only "auth" counts. It runs
   * on a listener's loop, so it must not backtrack between the spaces and the token.
   */
  private static final Pattern BEARER =
      Pattern.compile(
          "[ny],(?:a=(?<actsFor>[^,]+))?,\\x01(?:[^\\x01]+\\x01){0,20}?auth=(?i:Bearer) ++(?<token>[^\\x01]++)\\x01.*",
          Pattern.DOTALL);

  /** What to send back, and who the client is once that is proved. */
  public record Step(ByteString challenge, @Nullable Principal user) {}

  private final SignIns signIns;
  private final Passwords passwords;
  private final String mechanism;
  private final String host;
  private final Function<String, RefusedException> wrong;
  private final @Nullable ScramLogin scram;

  /** The mechanism is one of those that {@code sasl.enabled.mechanisms} takes. */
  public SaslLogin(SignIns signIns, String mechanism, String host) {
    this.signIns = signIns;
    this.mechanism = mechanism;
    this.host = host;
    passwords = signIns.passwords();
    wrong = passwords.attempt(host);
    scram =
        mechanism.startsWith("SCRAM")
            ? new ScramLogin(
                mechanism.equals("SCRAM-SHA-256") ? Scram.SHA_256 : Scram.SHA_512,
                passwords::lookUp,
                passwords.nonce())
            : null;
  }

  public String mechanism() {
    return mechanism;
  }

  /** Fails with a refusal, which for a password is the same whatever was wrong. */
  public CompletableFuture<Step> take(byte[] bytes) {
    String message = new String(bytes, UTF_8);
    if (mechanism.equals(TokenSettings.MECHANISM)) {
      return bearer(message);
    }
    if (bytes.length > MAX_PASSWORD_MESSAGE_BYTES) {
      return failedFuture(wrong.apply(""));
    }
    ScramLogin login = scram;
    if (login == null) {
      return plain(message);
    }
    Supplier<CompletableFuture<Step>> step =
        () ->
            passwords.errand(
                () -> login.take(message).orElseThrow(() -> wrong.apply(login.claimedName())));
    // The first message names the user, and the second has the proof.
    return login.claimedName().isEmpty() ? step.get() : slowed(login.claimedName(), step);
  }

  /** RFC 4616: whom to act for, the user and the password, with zero bytes between. */
  private CompletableFuture<Step> plain(String message) {
    List<String> parts = Splitter.on('\0').splitToList(message);
    if (parts.size() != 3 || !(parts.get(0).isEmpty() || parts.get(0).equals(parts.get(1)))) {
      return failedFuture(wrong.apply(""));
    }
    return slowed(parts.get(1), () -> signIns.checkPassword(parts.get(1), parts.get(2), host))
        .thenApply(user -> new Step(ByteString.EMPTY, user));
  }

  private CompletableFuture<Step> bearer(String message) {
    Matcher parts = BEARER.matcher(message);
    if (!parts.matches()) {
      return failedFuture(signIns.refuse(host, "The OAUTHBEARER message is malformed."));
    }
    String actsFor = parts.group("actsFor");
    return signIns
        .checkToken(parts.group("token"), host)
        .thenApply(
            user -> {
              if (actsFor != null && !actsFor.equals(user.name())) {
                throw signIns.refuse(host, "A token cannot act for another user.");
              }
              return new Step(ByteString.EMPTY, user);
            });
  }

  private <T> CompletableFuture<T> slowed(String name, Supplier<CompletableFuture<T>> check) {
    return passwords.slowdown().after(passwords.slowdown().delayMillis(host, name), check);
  }
}
