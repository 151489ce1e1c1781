package dev.quorumlog.records;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.xerial.snappy.Snappy;

/**
 * Reads Snappy as Java clients send it (blocks in xerial's framing) and as librdkafka does (one raw
 * block). The library's own stream allocates whatever size a block claims, so it is not used.
 */
final class SnappyBlocks extends InputStream {
  private static final byte[] MAGIC = {(byte) 0x82, 'S', 'N', 'A', 'P', 'P', 'Y', 0};

  /** The magic, a version, and the oldest version that can read the stream. */
  private static final int FRAME_HEADER_BYTES = MAGIC.length + 2 * Integer.BYTES;

  /** Snappy's densest element yields 64 bytes from 3. */
  private static final long MAX_RATIO = 22;

  private final byte[] source;
  private final int sourceEnd;
  private final boolean framed;
  private int sourceCursor;

  private byte[] block = new byte[0];
  private int blockCursor;
  private int blockEnd;

  SnappyBlocks(Region payload) {
    source = payload.array();
    sourceCursor = payload.offset();
    sourceEnd = payload.offset() + payload.length();
    framed = atFrameHeader();
  }

  @Override
  public int read() throws IOException {
    return fill() ? block[blockCursor++] & 0xff : -1;
  }

  @Override
  public int read(byte[] target, int offset, int length) throws IOException {
    if (!fill()) {
      return -1;
    }
    int count = Math.min(length, blockEnd - blockCursor);
    System.arraycopy(block, blockCursor, target, offset, count);
    blockCursor += count;
    return count;
  }

  private boolean fill() throws IOException {
    while (blockCursor == blockEnd) {
      if (sourceCursor == sourceEnd) {
        return false;
      }
      if (framed && atFrameHeader()) {
        sourceCursor += FRAME_HEADER_BYTES;
      } else {
        inflateBlock(framed ? readBlockLength() : sourceEnd - sourceCursor);
      }
    }
    return true;
  }

  private int readBlockLength() throws IOException {
    int left = sourceEnd - sourceCursor - Integer.BYTES;
    int length = left < 0 ? -1 : ByteBuffer.wrap(source).getInt(sourceCursor);
    if (length <= 0 || length > left) {
      throw new IOException("a block's length does not fit the batch");
    }
    sourceCursor += Integer.BYTES;
    return length;
  }

  private void inflateBlock(int length) throws IOException {
    int claimed = Snappy.uncompressedLength(source, sourceCursor, length);
    if (claimed < 0 || claimed > MAX_RATIO * length) {
      throw new IOException("a block claims more bytes than it can hold");
    }
    if (claimed > Batches.MAX_INFLATED_BYTES) {
      throw new OversizedBlockException();
    }
    if (block.length < claimed) {
      block = new byte[claimed];
    }
    blockEnd = Snappy.uncompress(source, sourceCursor, length, block, 0);
    blockCursor = 0;
    sourceCursor += length;
  }

  private boolean atFrameHeader() {
    return sourceEnd - sourceCursor >= FRAME_HEADER_BYTES
        && Arrays.equals(source, sourceCursor, sourceCursor + MAGIC.length, MAGIC, 0, MAGIC.length);
  }

  /** One block alone is past the limit on a batch's inflated size. */
  static final class OversizedBlockException extends IOException {
    private static final long serialVersionUID = 1L;
  }
}
