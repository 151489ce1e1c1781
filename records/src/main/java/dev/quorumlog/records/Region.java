package dev.quorumlog.records;

import com.google.protobuf.ByteOutput;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A part of an array. */
record Region(byte[] array, int offset, int length) {
  /** The array behind {@code bytes} if there is just one, else a copy. It must only be read. */
  static Region of(ByteString bytes) {
    BackingArray backing = new BackingArray();
    try {
      UnsafeByteOperations.unsafeWriteTo(bytes, backing);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Region piece = backing.lastPiece;
    return piece != null && piece.length == bytes.size()
        ? piece
        : new Region(bytes.toByteArray(), 0, bytes.size());
  }

  /** A big-endian view, for the fields at the places that {@link Layout} names. */
  ByteBuffer fields() {
    return ByteBuffer.wrap(array, offset, length).slice();
  }

  Region from(int start) {
    return new Region(array, offset + start, length - start);
  }

  ByteString wrap() {
    return UnsafeByteOperations.unsafeWrap(array, offset, length);
  }

  /** Protobuf shows a ByteString's array only to a ByteOutput, by a lazy write. */
  private static final class BackingArray extends ByteOutput {
    private @Nullable Region lastPiece;

    @Override
    public void writeLazy(byte[] value, int offset, int length) {
      lastPiece = new Region(value, offset, length);
    }

    @Override
    public void writeLazy(ByteBuffer value) {}

    @Override
    public void write(byte value) {}

    @Override
    public void write(byte[] value, int offset, int length) {}

    @Override
    public void write(ByteBuffer value) {}
  }
}
