package dev.quorumlog.client;

import com.google.common.net.HostAndPort;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.function.Supplier;

/** How a client reaches a cluster. Immutable, so any number of clients may share one. */
public final class ConnectionSettings {
  private final List<String> bootstrapServers;
  private final String clientId;
  private final Duration timeout;
  private final Security security;

  private ConnectionSettings(
      List<String> bootstrapServers, String clientId, Duration timeout, Security security) {
    this.security = security;
    this.bootstrapServers = bootstrapServers;
    this.clientId = clientId;
    this.timeout = timeout;
  }

  /**
   * Names some of the cluster's gRPC listeners, as {@code HOST:PORT[,HOST:PORT...]}. The client
   * learns the rest from the first that answers.
   *
   * @throws IllegalArgumentException if an address is malformed
   */
  public static ConnectionSettings of(String bootstrapServers) {
    List<String> addresses =
        Arrays.stream(bootstrapServers.split(",", -1))
            .map(address -> checkAddress(address.strip()))
            .distinct()
            .toList();
    return new ConnectionSettings(
        addresses, "quorumlog-java", Duration.ofSeconds(30), Security.NONE);
  }

  /** Sets the name that a group's description shows for this client. */
  public ConnectionSettings withClientId(String clientId) {
    return new ConnectionSettings(bootstrapServers, clientId, timeout, security);
  }

  /** Sets how long a call, or the delivery of a record, may take with all its retries: 30 s. */
  public ConnectionSettings withTimeout(Duration timeout) {
    return new ConnectionSettings(
        bootstrapServers, clientId, Time.positive("timeout", timeout), security);
  }

  /**
   * Sets TLS and the user from Kafka's client keys: {@code security.protocol}, {@code
   * ssl.truststore.*}, {@code ssl.keystore.*} for a certificate, {@code sasl.mechanism}, and {@code
   * sasl.jaas.config} (or {@code sasl.username} and {@code sasl.password}). OAUTHBEARER reads its
   * token from the file in {@code sasl.oauthbearer.token.endpoint.url}, and follows its changes.
   * Other keys are passed over. Host names are always verified.
   *
   * @throws IllegalArgumentException if a key is wrong or missing, or a file is unreadable
   */
  public ConnectionSettings withSecurity(Properties kafkaKeys) {
    return new ConnectionSettings(
        bootstrapServers, clientId, timeout, Security.of(kafkaKeys, null));
  }

  /**
   * As {@link #withSecurity(Properties)}, but signs in with tokens that the program gets by itself.
   *
   * @param tokens gives the current one. It is asked for each call, so it must not block.
   */
  public ConnectionSettings withSecurity(Properties kafkaKeys, Supplier<String> tokens) {
    return new ConnectionSettings(
        bootstrapServers, clientId, timeout, Security.of(kafkaKeys, tokens));
  }

  /** Names other listeners, as {@link #of} does, and keeps everything else. */
  public ConnectionSettings withBootstrapServers(String bootstrapServers) {
    return new ConnectionSettings(
        of(bootstrapServers).bootstrapServers, clientId, timeout, security);
  }

  public List<String> bootstrapServers() {
    return bootstrapServers;
  }

  public String clientId() {
    return clientId;
  }

  public Duration timeout() {
    return timeout;
  }

  Security security() {
    return security;
  }

  private static String checkAddress(String address) {
    String problem = "'" + address + "' is not HOST:PORT, such as 127.0.0.1:9192";
    HostAndPort parsed;
    try {
      parsed = HostAndPort.fromString(address);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(problem, e);
    }
    if (parsed.getPortOrDefault(0) == 0 || !parsed.getHost().matches("[\\w.:%-]+")) {
      throw new IllegalArgumentException(problem);
    }
    return address;
  }
}
