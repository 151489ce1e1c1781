package dev.quorumlog.broker.contract.settings;

import java.util.Optional;

/** A port that a node listens on. */
public enum ListenerName {
  KAFKA(9092),
  GRPC(9192),
  HTTP(9292),
  PEER(9392);

  private final int defaultPort;

  ListenerName(int defaultPort) {
    this.defaultPort = defaultPort;
  }

  static Optional<ListenerName> named(String name) {
    return switch (Text.key(name)) {
      case "kafka", "plaintext" -> Optional.of(KAFKA);
      case "grpc" -> Optional.of(GRPC);
      case "http" -> Optional.of(HTTP);
      case "peer", "controller" -> Optional.of(PEER);
      default -> Optional.empty();
    };
  }

  int defaultPort() {
    return defaultPort;
  }
}
