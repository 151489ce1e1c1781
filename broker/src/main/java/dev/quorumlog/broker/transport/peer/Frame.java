package dev.quorumlog.broker.transport.peer;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Messages on their way out: a version, the size of the fields, the fields, and then every run of
 * bytes. The runs are only referred to until the frame is written.
 */
final class Frame {
  static final byte VERSION = 1;
  static final int PREFIX_BYTES = 1 + Integer.BYTES;

  private final List<ByteString> runs = new ArrayList<>();
  private ByteBuffer fields = ByteBuffer.allocate(256).put(VERSION).putInt(0);
  private int runBytes;

  Frame putByte(int value) {
    room(1).put((byte) value);
    return this;
  }

  Frame putBoolean(boolean value) {
    return putByte(value ? 1 : 0);
  }

  Frame putInt(int value) {
    room(Integer.BYTES).putInt(value);
    return this;
  }

  Frame putLong(long value) {
    room(Long.BYTES).putLong(value);
    return this;
  }

  Frame putBytes(ByteString value) {
    runs.add(value);
    runBytes = Math.addExact(runBytes, value.size());
    return putInt(value.size());
  }

  int sizeBytes() {
    return fields.position() + runBytes;
  }

  /**
   * Hands the runs' own arrays to {@code out}, where {@code ByteString.writeTo} would copy them.
   */
  void writeTo(OutputStream out) throws IOException {
    writeTo(CodedOutputStream.newInstance(out, 0));
  }

  byte[] toByteArray() {
    byte[] bytes = new byte[sizeBytes()];
    try {
      writeTo(CodedOutputStream.newInstance(bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes;
  }

  private void writeTo(CodedOutputStream out) throws IOException {
    fields.putInt(1, fields.position() - PREFIX_BYTES);
    out.writeRawBytes(fields.array(), 0, fields.position());
    for (ByteString run : runs) {
      out.writeRawBytes(run);
    }
    out.flush();
  }

  private ByteBuffer room(int bytes) {
    if (fields.remaining() < bytes) {
      fields = ByteBuffer.allocate(fields.capacity() * 4).put(fields.flip());
    }
    return fields;
  }
}
