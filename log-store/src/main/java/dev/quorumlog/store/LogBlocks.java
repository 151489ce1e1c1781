package dev.quorumlog.store;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/**
 * Reads the framing of RocksDB's WAL and manifest: blocks of 32 KiB that hold fragments. A fragment
 * is a checksum (4 bytes), a length (2), a type (1), in a WAL the file's number (4), and its data.
 */
final class LogBlocks implements AutoCloseable {
  static final int MANIFEST_HEADER_BYTES = 7;
  static final int WAL_HEADER_BYTES = 11;

  private static final int BLOCK_BYTES = 32 << 10;
  private static final int LENGTH_AT = 4;
  private static final int TYPE_AT = 6;
  private static final int CHECKSUM_MASK = 0xa282ead8;

  private final InputStream in;
  private final int headerBytes;
  private final ByteBuffer block = ByteBuffer.allocate(BLOCK_BYTES);
  private long blockStart = -BLOCK_BYTES;

  LogBlocks(Path file, int headerBytes) throws IOException {
    this.in = Files.newInputStream(file);
    this.headerBytes = headerBytes;
  }

  /** Moves to the next block; false at the end of the file. */
  boolean next() throws IOException {
    blockStart += BLOCK_BYTES;
    block.limit(in.readNBytes(block.array(), 0, BLOCK_BYTES));
    return block.hasRemaining();
  }

  ByteBuffer block() {
    return block;
  }

  /** Where a place in this block is in the file. */
  long filePosition(int at) {
    return blockStart + at;
  }

  /** Whether the block has room for a header here; if not, the rest is padding. */
  boolean hasHeader(int at) {
    return at + headerBytes <= block.limit();
  }

  int type(int at) {
    return Byte.toUnsignedInt(block.get(at + TYPE_AT));
  }

  int walNumber(int at) {
    return Integer.reverseBytes(block.getInt(at + MANIFEST_HEADER_BYTES));
  }

  /** Where the fragment that starts here ends. */
  int end(int at) {
    return at
        + headerBytes
        + Short.toUnsignedInt(Short.reverseBytes(block.getShort(at + LENGTH_AT)));
  }

  boolean isIntact(int at) {
    if (end(at) > block.limit()) {
      return false;
    }
    CRC32C crc = new CRC32C();
    crc.update(block.array(), at + TYPE_AT, end(at) - at - TYPE_AT);
    int masked = Integer.rotateRight((int) crc.getValue(), 15) + CHECKSUM_MASK;
    return masked == Integer.reverseBytes(block.getInt(at));
  }

  @Override
  public void close() throws IOException {
    in.close();
  }
}
