package dev.quorumlog.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.Metadata;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.MetadataUtils;
import io.netty.handler.ssl.SslContext;
import java.util.Base64;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** How a client protects its connections and signs in, from Kafka's client keys. */
final class Security {
  static final Security NONE = new Security(null, null);

  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
  private static final Pattern JAAS_OPTION =
      Pattern.compile(
          "([\\w.]+)\\s*=\\s*(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|'([^']*)'|([^\\s;\"']+))");

  private final @Nullable SslContext tls;
  private final @Nullable String authorization;

  private Security(@Nullable SslContext tls, @Nullable String authorization) {
    this.tls = tls;
    this.authorization = authorization;
  }

  /** Throws {@link IllegalArgumentException}, whose message holds no secret. */
  static Security of(Properties properties) {
    Map<String, String> keys = new HashMap<>();
    properties
        .stringPropertyNames()
        .forEach(
            key ->
                keys.put(
                    key.strip().toLowerCase(Locale.ROOT), properties.getProperty(key).strip()));
    String protocol = keys.getOrDefault("security.protocol", "").toUpperCase(Locale.ROOT);
    return switch (protocol) {
      case "" -> withoutProtocol(keys);
      case "PLAINTEXT" -> NONE;
      case "SSL" -> new Security(TrustStore.contextFor(keys), null);
      case "SASL_PLAINTEXT" -> new Security(null, authorization(keys));
      case "SASL_SSL" -> new Security(TrustStore.contextFor(keys), authorization(keys));
      default ->
          throw new IllegalArgumentException(
              "security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, not '"
                  + protocol
                  + "'");
    };
  }

  NettyChannelBuilder applyTo(NettyChannelBuilder channel) {
    if (authorization != null) {
      Metadata headers = new Metadata();
      headers.put(AUTHORIZATION, authorization);
      channel.intercept(MetadataUtils.newAttachHeadersInterceptor(headers));
    }
    return tls == null ? channel.usePlaintext() : channel.sslContext(tls);
  }

  /** Going on in the clear would send what the user meant to protect. */
  private static Security withoutProtocol(Map<String, String> keys) {
    if (keys.keySet().stream().anyMatch(key -> key.startsWith("ssl.") || key.startsWith("sasl."))) {
      throw new IllegalArgumentException(
          "there are ssl.* or sasl.* keys but no security.protocol. Add security.protocol=SASL_SSL");
    }
    return NONE;
  }

  /** gRPC has no SASL, so each of the three mechanisms comes down to the password itself. */
  private static String authorization(Map<String, String> keys) {
    String mechanism = keys.getOrDefault("sasl.mechanism", "PLAIN");
    if (!mechanism.matches("(?i)PLAIN|SCRAM-SHA-(256|512)")) {
      throw new IllegalArgumentException(
          "sasl.mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, not '" + mechanism + "'");
    }
    if (!mechanism.equalsIgnoreCase("PLAIN")
        && keys.getOrDefault("security.protocol", "").equalsIgnoreCase("SASL_PLAINTEXT")) {
      throw new IllegalArgumentException(
          "over gRPC the password itself is sent, so SCRAM would not hide it. Use SASL_SSL, or say sasl.mechanism=PLAIN");
    }
    Map<String, String> options = new HashMap<>();
    JAAS_OPTION
        .matcher(keys.getOrDefault("sasl.jaas.config", ""))
        .results()
        .forEach(option -> options.put(option.group(1), value(option)));
    String user = options.getOrDefault("username", keys.getOrDefault("sasl.username", ""));
    String password = options.getOrDefault("password", keys.getOrDefault("sasl.password", ""));
    if (user.isEmpty() || password.isEmpty()) {
      throw new IllegalArgumentException(
          "SASL needs a user: set sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=\"NAME\" password=\"PASSWORD\";");
    }
    return "Basic " + Base64.getEncoder().encodeToString((user + ":" + password).getBytes(UTF_8));
  }

  private static String value(MatchResult option) {
    return option.group(2) != null
        ? option.group(2).replaceAll("\\\\(.)", "$1")
        : Objects.requireNonNullElse(option.group(3), option.group(4));
  }
}
