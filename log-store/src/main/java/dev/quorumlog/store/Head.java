package dev.quorumlog.store;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import java.nio.ByteBuffer;

/**
 * What the index holds of an entry: all but a large payload, and where that is.
 *
 * @param entry the entry with its whole payload if that is inline, or else with the start of it
 * @param segment the segment that holds the payload, or {@link #INLINE}
 * @param write the number of the write that stored the entry
 */
record Head(Entry entry, int payloadBytes, long segment, long write) {
  /** Stands for the index itself where a segment is expected. Writes are numbered from one. */
  static final long INLINE = 0;

  /** Up to this size, a second key would cost more than moving the payload with the index does. */
  private static final int MAX_INLINE_BYTES = 256;

  private static final int FIXED_BYTES = 1 + Integer.BYTES + 7 * Long.BYTES;
  private static final Entry.Kind[] KINDS = Entry.Kind.values();

  static Head of(Entry entry, long segment, long write) {
    int size = entry.payload().size();
    return size <= MAX_INLINE_BYTES
        ? new Head(entry, size, INLINE, write)
        : new Head(cut(entry), size, segment, write);
  }

  static Head decode(long index, byte[] value) {
    ByteBuffer in = ByteBuffer.wrap(value);
    Entry.Kind kind = KINDS[in.get()];
    long term = in.getLong();
    Position position = new Position(in.getLong(), in.getLong(), in.getLong(), in.getLong());
    ByteString start =
        UnsafeByteOperations.unsafeWrap(value, FIXED_BYTES, value.length - FIXED_BYTES);
    Entry entry = new Entry(index, term, kind, position, start);
    return new Head(entry, in.getInt(), in.getLong(), in.getLong());
  }

  @SuppressWarnings("EnumOrdinal") // Entry.Kind promises its order.
  byte[] encode() {
    Position position = entry.position();
    ByteBuffer out =
        ByteBuffer.allocate(encodedBytes())
            .put((byte) entry.kind().ordinal())
            .putLong(entry.term())
            .putLong(position.endOffset())
            .putLong(position.totalBytes())
            .putLong(position.maxTimestamp())
            .putLong(position.appendedAtMillis())
            .putInt(payloadBytes)
            .putLong(segment)
            .putLong(write);
    entry.payload().copyTo(out);
    return out.array();
  }

  int encodedBytes() {
    return FIXED_BYTES + entry.payload().size();
  }

  long index() {
    return entry.index();
  }

  boolean isInline() {
    return segment == INLINE;
  }

  PayloadKey payloadKey(long slot) {
    return new PayloadKey(segment, slot, entry.index(), write);
  }

  /** The head as {@link StoreReader} hands it out. */
  Entry toReader() {
    return cut(entry);
  }

  private static Entry cut(Entry entry) {
    return entry.payload().size() <= StoreReader.HEAD_BYTES
        ? entry
        : entry.withPayload(entry.payload().substring(0, StoreReader.HEAD_BYTES));
  }
}
