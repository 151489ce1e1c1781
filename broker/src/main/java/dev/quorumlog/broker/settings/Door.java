package dev.quorumlog.broker.settings;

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

  int defaultPort() {
    return defaultPort;
  }
}
