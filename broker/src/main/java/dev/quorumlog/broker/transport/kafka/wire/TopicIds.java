package dev.quorumlog.broker.transport.kafka.wire;

import org.apache.kafka.common.Uuid;

/** A topic's 64-bit id as the low half of Kafka's 128-bit one. In both, zero means none. */
public final class TopicIds {
  /**
   * "quorumlg". It keeps ids clear of those that Kafka reserves, or that print with a leading dash.
   */
  private static final long HIGH_HALF = 0x71756f72756d6c67L;

  /** Stands for an id from elsewhere, so that the node answers UNKNOWN_TOPIC_ID. */
  private static final long FOREIGN = -1;

  private TopicIds() {}

  public static Uuid toUuid(long id) {
    return id == 0 ? Uuid.ZERO_UUID : new Uuid(HIGH_HALF, id);
  }

  /** The id for a request that names topics by id. It is never zero. */
  public static long fromUuid(Uuid uuid) {
    boolean ours =
        uuid.getMostSignificantBits() == HIGH_HALF && uuid.getLeastSignificantBits() != 0;
    return ours ? uuid.getLeastSignificantBits() : FOREIGN;
  }
}
