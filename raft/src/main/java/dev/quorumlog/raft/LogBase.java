package dev.quorumlog.raft;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;

/**
 * Raft's snapshot point: all that it must know of the entries through {@code index}, which it no
 * longer replicates one by one.
 *
 * @param generation that of the entry which set the membership
 */
public record LogBase(
    long index, Position position, int generation, Membership membership, TermHistory terms) {

  /** The base of a log that starts from nothing. */
  public static LogBase start(Membership founders) {
    return new LogBase(0, Position.START, 0, founders, TermHistory.EMPTY);
  }

  public long term() {
    return terms.termAt(index);
  }

  /** The form that is stored and sent. */
  public ByteString encode() {
    ByteString members = membership.encode();
    ByteString history = terms.encode();
    ByteBuffer out =
        ByteBuffer.allocate(5 * Long.BYTES + 2 * Integer.BYTES + members.size() + history.size())
            .putLong(index)
            .putLong(position.endOffset())
            .putLong(position.totalBytes())
            .putLong(position.maxTimestamp())
            .putLong(position.appendedAtMillis())
            .putInt(generation)
            .putInt(members.size());
    members.copyTo(out);
    history.copyTo(out);
    return ByteString.copyFrom(out.array());
  }

  /** The reverse of {@link #encode}. */
  public static LogBase decode(ByteString bytes) {
    ByteBuffer in = bytes.asReadOnlyByteBuffer();
    long index = in.getLong();
    Position position = new Position(in.getLong(), in.getLong(), in.getLong(), in.getLong());
    int generation = in.getInt();
    Membership membership = Membership.decode(ByteString.copyFrom(in, in.getInt()));
    return new LogBase(
        index, position, generation, membership, TermHistory.decode(ByteString.copyFrom(in)));
  }
}
