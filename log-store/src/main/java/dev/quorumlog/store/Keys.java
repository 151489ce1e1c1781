package dev.quorumlog.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/**
 * The keys of the index column family. Numbers are big-endian, so that they sort as unsigned.
 *
 * <pre>
 * C slot        a {@link Cut} that is not yet swept
 * G segment     the bytes of that segment that no head refers to
 * H slot index  a {@link Head}
 * N             the number of the last write
 * P             the {@link PayloadKey} that was stored last
 * R slot name   a row
 * </pre>
 */
final class Keys {
  static final byte CUT = 'C';
  static final byte GARBAGE = 'G';

  /** The kind of a key and its slot. */
  static final int PREFIX_BYTES = 1 + Long.BYTES;

  private static final byte HEAD = 'H';
  private static final byte ROW = 'R';

  private Keys() {}

  static byte[] lastWrite() {
    return new byte[] {'N'};
  }

  static byte[] lastPayload() {
    return new byte[] {'P'};
  }

  static byte[] cut(long slot) {
    return prefixed(CUT, slot, 0).array();
  }

  static byte[] garbage(long segment) {
    return prefixed(GARBAGE, segment, 0).array();
  }

  static byte[] head(long slot, long index) {
    return prefixed(HEAD, slot, Long.BYTES).putLong(index).array();
  }

  static byte[] row(long slot, String name) {
    byte[] bytes = name.getBytes(UTF_8);
    return prefixed(ROW, slot, bytes.length).put(bytes).array();
  }

  /** A key above every row of the slot: no byte of UTF-8 is 0xFF. */
  static byte[] afterRows(long slot) {
    return prefixed(ROW, slot, 1).put((byte) 0xFF).array();
  }

  /** The slot or segment that follows the key's first byte. */
  static long numberOf(byte[] key) {
    return ByteBuffer.wrap(key).getLong(1);
  }

  static long indexOf(byte[] headKey) {
    return ByteBuffer.wrap(headKey).getLong(PREFIX_BYTES);
  }

  static String nameOf(byte[] rowKey) {
    return new String(rowKey, PREFIX_BYTES, rowKey.length - PREFIX_BYTES, UTF_8);
  }

  private static ByteBuffer prefixed(byte kind, long number, int moreBytes) {
    return ByteBuffer.allocate(PREFIX_BYTES + moreBytes).put(kind).putLong(number);
  }
}
