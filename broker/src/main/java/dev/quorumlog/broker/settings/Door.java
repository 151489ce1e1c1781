package dev.quorumlog.broker.settings;

import java.util.Optional;

/** A port that a node listens on. */
public enum Door {
  KAFKA(9092),
  GRPC(9192),
  HTTP(9292),
  PEER(9392);

  private final int defaultPort;

  Door(int defaultPort) {
    this.defaultPort = defaultPort;
  }

  static Optional<Door> named(String name) {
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
