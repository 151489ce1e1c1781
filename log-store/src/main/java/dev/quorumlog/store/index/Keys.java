package dev.quorumlog.store.index;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/**
 * The keys of the index column family. Numbers are big-endian, so that they sort as unsigned.
 *
 * <pre>
 * C slot        a {@link Cut} that is not yet swept
 * G segment     the flushed bytes of that segment that no head refers to
 * H slot index  a {@link Head}
 * L segment     the bytes in that segment's journal that heads refer to
 * N             the number of the last write
 * P             the {@link PayloadKey} that was stored last
 * R slot name   a row
 * </pre>
 */
public final class Keys {
  public static final byte CUT = 'C';
  public static final byte GARBAGE = 'G';
  public static final byte HEAD = 'H';
  public static final byte LIVE = 'L';
  public static final byte ROW = 'R';

  /** The kind of a key and its slot. */
  public static final int PREFIX_BYTES = 1 + Long.BYTES;

  private Keys() {}

  public static byte[] lastWrite() {
    return new byte[] {'N'};
  }

  public static byte[] lastPayload() {
    return new byte[] {'P'};
  }

  public static byte[] cut(long slot) {
    return prefixed(CUT, slot, 0).array();
  }

  /** The key of a count, or one below all the heads or rows of a slot. */
  public static byte[] of(byte kind, long number) {
    return prefixed(kind, number, 0).array();
  }

  public static byte[] head(long slot, long index) {
    return prefixed(HEAD, slot, Long.BYTES).putLong(index).array();
  }

  public static byte[] row(long slot, String name) {
    byte[] bytes = name.getBytes(UTF_8);
    return prefixed(ROW, slot, bytes.length).put(bytes).array();
  }

  /** A key above every row of the slot: no byte of UTF-8 is 0xFF. */
  public static byte[] afterRows(long slot) {
    return prefixed(ROW, slot, 1).put((byte) 0xFF).array();
  }

  /** The slot or segment that follows the key's first byte. */
  public static long numberOf(byte[] key) {
    return ByteBuffer.wrap(key).getLong(1);
  }

  public static long indexOf(byte[] headKey) {
    return ByteBuffer.wrap(headKey).getLong(PREFIX_BYTES);
  }

  public static String nameOf(byte[] rowKey) {
    return new String(rowKey, PREFIX_BYTES, rowKey.length - PREFIX_BYTES, UTF_8);
  }

  private static ByteBuffer prefixed(byte kind, long number, int moreBytes) {
    return ByteBuffer.allocate(PREFIX_BYTES + moreBytes).put(kind).putLong(number);
  }
}
