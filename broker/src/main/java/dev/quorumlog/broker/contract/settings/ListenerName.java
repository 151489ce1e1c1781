package dev.quorumlog.broker.contract.settings;

import com.google.common.collect.ImmutableList;

/**
 * A port that a node listens on. Every name but GRPC, HTTP and PEER is a listener for Kafka's
 * clients.
 *
 * @param name in capitals
 */
public record ListenerName(String name) {
  public static final ListenerName KAFKA = new ListenerName("KAFKA");
  public static final ListenerName GRPC = new ListenerName("GRPC");
  public static final ListenerName HTTP = new ListenerName("HTTP");
  public static final ListenerName PEER = new ListenerName("PEER");

  /** Those of a broker whose settings name none. */
  public static final ImmutableList<ListenerName> USUAL = ImmutableList.of(KAFKA, GRPC, HTTP, PEER);

  public boolean isKafka() {
    return !equals(GRPC) && !equals(HTTP) && !equals(PEER);
  }

  @Override
  public String toString() {
    return name;
  }
}
