package dev.quorumlog.records;

import static dev.quorumlog.records.InvalidBatchException.invalid;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import org.jspecify.annotations.Nullable;

/** The uncompressed bytes of a batch's records: all in one array, or passing through a window. */
final class RecordInput implements AutoCloseable {
  private static final int WINDOW_BYTES = 16 * 1024;

  private final byte[] window;
  private final @Nullable Inflation source;
  private int cursor;
  private int end;

  /** The position of the window's first byte among the records' bytes. */
  private int windowStart;

  private RecordInput(byte[] window, int cursor, int end, @Nullable Inflation source) {
    this.window = window;
    this.cursor = cursor;
    this.end = end;
    this.source = source;
    this.windowStart = -cursor;
  }

  /** An input that can be skipped through, but not sliced, in little memory. */
  static RecordInput streamed(Region payload, BatchHeader header) throws InvalidBatchException {
    if (header.compression() == Compression.NONE) {
      return of(payload);
    }
    return new RecordInput(
        new byte[WINDOW_BYTES], 0, 0, Inflation.open(header.compression(), payload));
  }

  static RecordInput of(Region plain) {
    return new RecordInput(plain.array(), plain.offset(), plain.offset() + plain.length(), null);
  }

  int position() {
    return windowStart + cursor;
  }

  boolean atEnd() throws InvalidBatchException {
    return cursor == end && !refill();
  }

  byte readByte() throws InvalidBatchException {
    if (atEnd()) {
      throw cutShort();
    }
    return window[cursor++];
  }

  int readVarint() throws InvalidBatchException {
    int zigzag = 0;
    for (int shift = 0; shift < Integer.SIZE; shift += 7) {
      byte next = readByte();
      zigzag |= (next & 0x7f) << shift;
      if (next >= 0) {
        return (zigzag >>> 1) ^ -(zigzag & 1);
      }
    }
    throw invalid("a record has a varint of more than 5 bytes");
  }

  long readVarlong() throws InvalidBatchException {
    long zigzag = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      byte next = readByte();
      zigzag |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return (zigzag >>> 1) ^ -(zigzag & 1);
      }
    }
    throw invalid("a record has a varlong of more than 10 bytes");
  }

  void skip(int length) throws InvalidBatchException {
    int left = length;
    while (left > end - cursor) {
      left -= end - cursor;
      cursor = end;
      if (!refill()) {
        throw cutShort();
      }
    }
    cursor += left;
  }

  /** The next bytes, without a copy. Only for an input made by {@link #of}. */
  ByteString slice(int length) throws InvalidBatchException {
    int start = cursor;
    skip(length);
    return UnsafeByteOperations.unsafeWrap(window, start, length);
  }

  @Override
  public void close() {
    if (source != null) {
      source.close();
    }
  }

  private boolean refill() throws InvalidBatchException {
    if (source == null) {
      return false;
    }
    windowStart += end;
    cursor = 0;
    end = source.read(window, 0, window.length);
    return end > 0;
  }

  private static InvalidBatchException cutShort() {
    return invalid("a record's length runs past the end of the batch");
  }
}
