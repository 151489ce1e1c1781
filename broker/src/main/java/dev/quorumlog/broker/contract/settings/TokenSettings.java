package dev.quorumlog.broker.contract.settings;

import com.google.common.net.HostAndPort;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Which tokens a listener takes.
 *
 * @param keys where the JWKS is
 * @param audiences a token must name one of them
 */
public record TokenSettings(
    URI keys,
    String issuer,
    List<String> audiences,
    String userClaim,
    int clockSkewSeconds,
    int refreshMillis) {
  public static final String MECHANISM = "OAUTHBEARER";

  /** Throws {@link InvalidSettingException}. */
  static TokenSettings of(Function<Setting, String> values) {
    // An identity provider signs for many services, and some sign for many tenants with one key.
    List<String> missing =
        Stream.of(Setting.JWKS, Setting.TOKEN_ISSUER, Setting.TOKEN_AUDIENCE)
            .filter(setting -> Text.items(values.apply(setting)).isEmpty())
            .map(Setting::key)
            .toList();
    if (!missing.isEmpty()) {
      throw new InvalidSettingException(
          "OAUTHBEARER takes only tokens that your provider has signed for this cluster. Set "
              + String.join(" and ", missing)
              + ".");
    }
    return new TokenSettings(
        location(values.apply(Setting.JWKS)),
        values.apply(Setting.TOKEN_ISSUER),
        Text.items(values.apply(Setting.TOKEN_AUDIENCE)),
        values.apply(Setting.TOKEN_USER_CLAIM),
        Integer.parseInt(values.apply(Setting.TOKEN_CLOCK_SKEW)),
        Integer.parseInt(values.apply(Setting.JWKS_REFRESH)));
  }

  /** Whoever can change the keys on their way can sign in as anybody. */
  private static URI location(String text) {
    var unusable =
        new InvalidSettingException(
            Setting.JWKS.key()
                + " must be https://HOST/PATH or file:/PATH. Plain http is taken only on loopback.");
    URI uri;
    try {
      uri = new URI(text);
    } catch (URISyntaxException e) {
      throw unusable;
    }
    String host = uri.getHost();
    boolean safe =
        switch (String.valueOf(uri.getScheme())) {
          case "file" -> !uri.isOpaque() && uri.getAuthority() == null;
          case "https" -> host != null;
          case "http" -> host != null && Addresses.isLoopback(HostAndPort.fromHost(host));
          default -> false;
        };
    if (!safe) {
      throw unusable;
    }
    return uri;
  }
}
