package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.BaseEncoding;
import com.google.protobuf.ByteString;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.ScramSecret;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The server's side of one SCRAM conversation (RFC 5802). Kafka's own class is not used, because it
 * refuses librdkafka before 2.6.1, and so the kcat of most distributions.
 */
final class ScramLogin {
  /** No channel binding, and no extension: the only one in use asks for a delegation token. */
  private static final Pattern FIRST =
      Pattern.compile(
          "(?<header>[ny],(?:a=(?<actsFor>[^,]+))?,)(?<bare>n=(?<user>[^,]+),r=(?<nonce>[!-+\\--~]+))(?:,tokenauth=false)?");

  private static final Pattern FINAL =
      Pattern.compile(
          "(?<withoutProof>c=(?<binding>[^,]+),r=(?<nonce>[^,]+)),p=(?<proof>[A-Za-z0-9+/=]+)");

  private record Opening(
      String header,
      String clientNonce,
      String nonce,
      String transcript,
      String user,
      Password password) {}

  private final Scram scram;
  private final Function<String, Password> passwords;
  private final String serverNonce;
  private @Nullable Opening opening;
  private boolean ended;

  ScramLogin(Scram scram, Function<String, Password> passwords, String serverNonce) {
    this.scram = scram;
    this.passwords = passwords;
    this.serverNonce = serverNonce;
  }

  /** The name that the client gave; empty if it has given none. */
  String claimedName() {
    return opening == null ? "" : opening.user();
  }

  /** Takes the client's next message. Empty if the sign-in has failed. */
  Optional<SaslLogin.Step> take(String message) {
    if (ended) {
      return Optional.empty();
    }
    Optional<SaslLogin.Step> step = opening == null ? open(message) : finish(opening, message);
    ended = step.isEmpty() || step.get().user() != null;
    return step;
  }

  private Optional<SaslLogin.Step> open(String message) {
    Matcher first = FIRST.matcher(message);
    if (!first.matches()
        || !(first.group("actsFor") == null
            || first.group("actsFor").equals(first.group("user")))) {
      return Optional.empty();
    }
    String user = first.group("user").replace("=2C", ",").replace("=3D", "=");
    Password password = passwords.apply(user);
    ScramSecret secret = scram.secretIn(password);
    String nonce = first.group("nonce") + serverNonce;
    String salt = base64(secret.getSalt().toByteArray());
    String challenge = "r=" + nonce + ",s=" + salt + ",i=" + secret.getIterations();
    opening =
        new Opening(
            first.group("header"),
            first.group("nonce"),
            nonce,
            message.substring(first.start("bare")) + "," + challenge,
            user,
            password);
    return Optional.of(new SaslLogin.Step(ByteString.copyFromUtf8(challenge), null));
  }

  private Optional<SaslLogin.Step> finish(Opening opened, String message) {
    Matcher last = FINAL.matcher(message);
    if (!last.matches()
        || !last.group("binding").equals(base64(opened.header().getBytes(UTF_8)))
        || !repeatsNonce(opened, last.group("nonce"))) {
      return Optional.empty();
    }
    String conversation = opened.transcript() + "," + last.group("withoutProof");
    if (!BaseEncoding.base64().canDecode(last.group("proof"))) {
      return Optional.empty();
    }
    byte[] proof = BaseEncoding.base64().decode(last.group("proof"));
    return Stream.of(opened.password(), opened.password().getOld())
        .filter(
            each -> scram.isIn(each) && scram.isProof(proof, conversation, scram.secretIn(each)))
        .findFirst()
        .map(
            shown ->
                new SaslLogin.Step(
                    ByteString.copyFromUtf8(
                        "v=" + base64(scram.sign(conversation, scram.secretIn(shown)))),
                    new Principal(opened.user(), shown.getStamp())));
  }

  /** Older librdkafka puts its own half in twice. The proof covers the server's half either way. */
  private static boolean repeatsNonce(Opening opened, String nonce) {
    return nonce.equals(opened.nonce()) || nonce.equals(opened.clientNonce() + opened.nonce());
  }

  private static String base64(byte[] bytes) {
    return BaseEncoding.base64().encode(bytes);
  }
}
