package dev.quorumlog.broker.transport.peer;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.nio.ByteBuffer;

/** Reads what a {@link Frame} wrote, in the same order. */
final class FrameReader {
  private final byte[] frame;
  private final ByteBuffer fields;
  private int nextRun;

  FrameReader(byte[] frame) {
    this.frame = frame;
    fields = ByteBuffer.wrap(frame);
    byte version = fields.get();
    checkArgument(
        version == Frame.VERSION,
        "its format is %s, and this node reads %s",
        version,
        Frame.VERSION);
    nextRun = Frame.PREFIX_BYTES + getCount();
    fields.limit(nextRun);
  }

  boolean hasFields() {
    return fields.hasRemaining();
  }

  boolean hasRuns() {
    return nextRun < frame.length;
  }

  byte getByte() {
    return fields.get();
  }

  boolean getBoolean() {
    return fields.get() != 0;
  }

  int getInt() {
    return fields.getInt();
  }

  long getLong() {
    return fields.getLong();
  }

  /** A number of things that each take at least a byte of the fields. */
  int getCount() {
    int count = fields.getInt();
    checkArgument(count >= 0 && count <= fields.remaining(), "a count of %s cannot fit", count);
    return count;
  }

  /** A view, which keeps the whole frame alive. */
  ByteString getSlice() {
    int size = runSize();
    return UnsafeByteOperations.unsafeWrap(frame, nextRun - size, size);
  }

  /** A copy, for bytes that may be kept for long. */
  ByteString getCopy() {
    int size = runSize();
    return ByteString.copyFrom(frame, nextRun - size, size);
  }

  private int runSize() {
    int size = fields.getInt();
    checkArgument(size >= 0 && size <= frame.length - nextRun, "%s bytes cannot fit", size);
    nextRun += size;
    return size;
  }
}
