package dev.quorumlog.store.wal;

import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.journal.Stamp;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * The framing of a WAL. A write is one or more fragments, and each fills whole blocks, so a torn
 * write cannot harm the one before it.
 *
 * <pre>
 * checksum (4)  of all the write's fragments so far, each from its stamp through its padding
 * stamp (24)    see {@link Stamp}
 * length (4)    of the data; the top bit marks a write's last fragment
 * data          the next bytes of the write's {@link Mutation}s
 * padding       to the end of the block
 * </pre>
 */
final class Fragment {
  static final int BLOCK_BYTES = DirectIo.BLOCK_BYTES;
  static final int MAX_BYTES = 4 << 20;
  static final int STAMP_AT = Integer.BYTES;

  private static final int LENGTH_AT = STAMP_AT + Stamp.BYTES;
  private static final int LAST = Integer.MIN_VALUE;

  static final int HEADER_BYTES = LENGTH_AT + Integer.BYTES;

  private Fragment() {}

  /** Frames the data that ends at the buffer's position, and leaves the buffer ready to write. */
  static void seal(ByteBuffer buffer, byte[] stamp, boolean isLast, CRC32C soFar) {
    int length = buffer.position() - HEADER_BYTES;
    buffer.put(STAMP_AT, stamp).putInt(LENGTH_AT, isLast ? length | LAST : length);
    buffer.limit((int) sizeBytes(buffer));
    buffer.putInt(0, checksum(buffer, soFar));
  }

  /** The size with header and padding, by a header that need not be sound. */
  static long sizeBytes(ByteBuffer header) {
    return ((long) HEADER_BYTES + dataBytes(header) + BLOCK_BYTES - 1) & -BLOCK_BYTES;
  }

  static int dataBytes(ByteBuffer header) {
    return header.getInt(LENGTH_AT) & ~LAST;
  }

  static boolean isLast(ByteBuffer header) {
    return (header.getInt(LENGTH_AT) & LAST) != 0;
  }

  static boolean isIntact(ByteBuffer whole, CRC32C soFar) {
    return checksum(whole, soFar) == whole.getInt(0);
  }

  private static int checksum(ByteBuffer whole, CRC32C soFar) {
    soFar.update(whole.position(STAMP_AT));
    whole.rewind();
    return (int) soFar.getValue();
  }
}
