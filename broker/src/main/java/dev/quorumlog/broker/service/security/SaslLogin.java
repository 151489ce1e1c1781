package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.RefusedException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One client's sign-in with PLAIN or SCRAM. Each step starts after the last has ended. */
public final class SaslLogin {
  /** Room for the longest name and password. */
  private static final int MAX_TOKEN_BYTES = 1024;

  /** What to send back, and who the client is once that is proved. */
  public record Step(ByteString challenge, @Nullable Principal user) {}

  private final Passwords passwords;
  private final String host;
  private final Function<String, RefusedException> wrong;
  private final @Nullable ScramLogin scram;

  /** The mechanism is one of those that {@code sasl.enabled.mechanisms} takes. */
  public SaslLogin(Passwords passwords, String mechanism, String host) {
    this.passwords = passwords;
    this.host = host;
    wrong = passwords.attempt(host);
    scram =
        mechanism.equals("PLAIN")
            ? null
            : new ScramLogin(
                mechanism.equals("SCRAM-SHA-256") ? Scram.SHA_256 : Scram.SHA_512,
                passwords::lookUp,
                passwords.nonce());
  }

  /** Fails with a refusal, which is the same whatever was wrong. */
  public CompletableFuture<Step> take(byte[] token) {
    if (token.length > MAX_TOKEN_BYTES) {
      return failedFuture(wrong.apply(""));
    }
    String message = new String(token, UTF_8);
    ScramLogin login = scram;
    return login == null
        ? plain(message)
        : passwords.errand(
            () -> login.take(message).orElseThrow(() -> wrong.apply(login.claimedName())));
  }

  /** RFC 4616: whom to act for, the user and the password, with zero bytes between. */
  private CompletableFuture<Step> plain(String message) {
    List<String> parts = Splitter.on('\0').splitToList(message);
    if (parts.size() != 3 || !(parts.get(0).isEmpty() || parts.get(0).equals(parts.get(1)))) {
      return failedFuture(wrong.apply(""));
    }
    return passwords
        .check(parts.get(1), parts.get(2), host)
        .thenApply(user -> new Step(ByteString.EMPTY, user));
  }
}
