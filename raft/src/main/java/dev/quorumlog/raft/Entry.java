package dev.quorumlog.raft;

import com.google.protobuf.ByteString;

/**
 * One entry of a replicated log.
 *
 * @param position the log's totals with this entry included
 * @param missingBytes how much of the payload's end is missing, because the entry is damaged. Such
 *     an entry keeps its place in the log until it is repaired.
 */
public record Entry(
    long index, long term, Kind kind, Position position, ByteString payload, int missingBytes) {
  /** What the payload is. The order is stored and sent: add new kinds at the end. */
  public enum Kind {
    /** Nothing: a new leader's first entry. */
    NOOP,
    /** An encoded {@link Membership}. */
    MEMBERSHIP,
    /** A Kafka record batch. */
    RECORDS,
    /** An instruction for the group's state machine. */
    COMMAND
  }

  /** An entry with its whole payload. */
  public Entry(long index, long term, Kind kind, Position position, ByteString payload) {
    this(index, term, kind, position, payload, 0);
  }

  public boolean isDamaged() {
    return missingBytes > 0;
  }

  /** This head, standing in for an entry whose whole payload has that size. */
  public Entry standingFor(int payloadBytes) {
    return new Entry(index, term, kind, position, payload, payloadBytes - payload.size());
  }

  /** What the entry counts for against a limit in bytes; never zero. */
  public int weightBytes() {
    return payload.size() + 128;
  }

  /** This entry with other bytes, as after compaction. */
  public Entry withPayload(ByteString replacement) {
    return new Entry(index, term, kind, position, replacement);
  }
}
