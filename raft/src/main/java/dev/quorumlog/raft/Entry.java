package dev.quorumlog.raft;

import com.google.protobuf.ByteString;

/**
 * One entry of a replicated log.
 *
 * @param position the log's totals with this entry included
 */
public record Entry(long index, long term, Kind kind, Position position, ByteString payload) {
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

  /** What the entry counts for against a limit in bytes; never zero. */
  public int weightBytes() {
    return payload.size() + 128;
  }

  /** This entry with other bytes, as after compaction. */
  public Entry withPayload(ByteString replacement) {
    return new Entry(index, term, kind, position, replacement);
  }
}
