package dev.quorumlog.broker.transport.kafka.wire;

/**
 * What one client can make the listener hold or do. docs/reference/kafka-compatibility.md states
 * these.
 */
public final class Limits {
  /** The default of Kafka's {@code socket.request.max.bytes}. */
  public static final int PRODUCE_FRAME_BYTES = 100 << 20;

  public static final int OTHER_FRAME_BYTES = 8 << 20;

  /** Above what stock producers send unless told to. */
  public static final int LARGE_FRAME_BYTES = 2 << 20;

  /** A lone request or answer of this size needs no budget, so heartbeats never wait for memory. */
  public static final int FREE_BYTES = 8 << 10;

  /** What a fetch gets when it has had to wait for memory. */
  public static final int SHARE_BYTES = 1 << 20;

  /** One read from a socket. */
  public static final int READ_BYTES = 256 << 10;

  /** A connection that has to wait stops reading once it holds this much unparsed input. */
  public static final int BACKLOG_BYTES = 32 << 10;

  /** Numbers and lengths in one request. A few bytes of either can become a much larger object. */
  public static final int FIELDS = 400_000;

  /** Topics, groups or partitions in a request that takes a call to the node for each. */
  public static final int CALLS = 20_000;

  public static final int CALLS_AT_ONCE = 128;
  public static final int PRODUCES_IN_FLIGHT = 1024;

  /** The default of Kafka's {@code connections.max.idle.ms}. */
  public static final int IDLE_SECONDS = 600;

  /** How long a request may stall while nobody waits for its memory. */
  public static final int STALL_SECONDS = 30;

  /** How long a transfer that has been set aside may stall while others wait. */
  public static final int STALL_SECONDS_WHILE_OTHERS_WAIT = 2;

  /** How long a broker that is cut off keeps a connection on which it serves no records. */
  public static final int DEAD_END_SECONDS = 3;

  /** How long a client must ask a replica with no leader where to start: three connections. */
  public static final int LAST_RESORT_SECONDS = 3 * DEAD_END_SECONDS + 1;

  private Limits() {}
}
