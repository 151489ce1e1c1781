package dev.quorumlog.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Suppliers;
import io.grpc.CallCredentials;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.netty.handler.ssl.SslContext;
import java.util.Base64;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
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
  private final @Nullable Supplier<String> authorization;

  private Security(@Nullable SslContext tls, @Nullable Supplier<String> authorization) {
    this.tls = tls;
    this.authorization = authorization;
  }

  /** Throws {@link IllegalArgumentException}, whose message holds no secret. */
  static Security of(Properties properties, @Nullable Supplier<String> tokens) {
    Map<String, String> keys = new HashMap<>();
    properties
        .stringPropertyNames()
        .forEach(
            key ->
                keys.put(
                    key.strip().toLowerCase(Locale.ROOT), properties.getProperty(key).strip()));
    String protocol = keys.getOrDefault("security.protocol", "").toUpperCase(Locale.ROOT);
    if (tokens != null && !protocol.startsWith("SASL_")) {
      throw new IllegalArgumentException("a token needs security.protocol=SASL_SSL");
    }
    return switch (protocol) {
      case "" -> withoutProtocol(keys);
      case "PLAINTEXT" -> NONE;
      case "SSL" -> new Security(TlsStores.contextFor(keys), null);
      case "SASL_PLAINTEXT" -> new Security(null, authorization(keys, tokens));
      case "SASL_SSL" -> new Security(TlsStores.contextFor(keys), authorization(keys, tokens));
      default ->
          throw new IllegalArgumentException(
              "security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, not '"
                  + protocol
                  + "'");
    };
  }

  NettyChannelBuilder applyTo(NettyChannelBuilder channel) {
    if (authorization != null) {
      CallCredentials credentials = sending(authorization);
      channel.intercept(
          new ClientInterceptor() {
            @Override
            public <Q, R> ClientCall<Q, R> interceptCall(
                MethodDescriptor<Q, R> method, CallOptions options, io.grpc.Channel next) {
              return next.newCall(method, options.withCallCredentials(credentials));
            }
          });
    }
    return tls == null ? channel.usePlaintext() : channel.sslContext(tls);
  }

  private static CallCredentials sending(Supplier<String> authorization) {
    return new CallCredentials() {
      @Override
      public void applyRequestMetadata(
          RequestInfo request, Executor executor, MetadataApplier applier) {
        Metadata headers = new Metadata();
        try {
          headers.put(AUTHORIZATION, authorization.get());
        } catch (RuntimeException e) {
          applier.fail(
              Status.UNAUTHENTICATED.withDescription("there is no token: " + e).withCause(e));
          return;
        }
        applier.apply(headers);
      }
    };
  }

  /** Going on in the clear would send what the user meant to protect. */
  private static Security withoutProtocol(Map<String, String> keys) {
    if (keys.keySet().stream().anyMatch(key -> key.startsWith("ssl.") || key.startsWith("sasl."))) {
      throw new IllegalArgumentException(
          "there are ssl.* or sasl.* keys but no security.protocol. Add security.protocol=SASL_SSL");
    }
    return NONE;
  }

  private static Supplier<String> authorization(
      Map<String, String> keys, @Nullable Supplier<String> tokens) {
    String mechanism = keys.getOrDefault("sasl.mechanism", "PLAIN");
    if (tokens == null && !mechanism.equalsIgnoreCase("OAUTHBEARER")) {
      return Suppliers.ofInstance(basic(keys, mechanism));
    }
    Supplier<String> source =
        tokens == null ? TokenFile.at(keys.getOrDefault(TokenFile.KEY, "")) : tokens;
    return () -> "Bearer " + source.get().strip();
  }

  /** gRPC has no SASL, so each of the three mechanisms comes down to the password itself. */
  private static String basic(Map<String, String> keys, String mechanism) {
    if (!mechanism.matches("(?i)PLAIN|SCRAM-SHA-(256|512)")) {
      throw new IllegalArgumentException(
          "sasl.mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER, not '"
              + mechanism
              + "'");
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
