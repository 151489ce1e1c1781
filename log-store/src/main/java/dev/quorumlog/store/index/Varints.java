package dev.quorumlog.store.index;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** Unsigned numbers as RocksDB stores them: seven bits a byte, lowest first. */
public final class Varints {
  public static final int MAX_BYTES = 10;

  private Varints() {}

  public static ByteBuffer put(ByteBuffer out, long... values) {
    for (long value : values) {
      long rest = value;
      for (; (rest & ~0x7fL) != 0; rest >>>= 7) {
        out.put((byte) (rest | 0x80));
      }
      out.put((byte) rest);
    }
    return out;
  }

  public static byte[] of(long... values) {
    ByteBuffer out = put(ByteBuffer.allocate(MAX_BYTES * values.length), values);
    return Arrays.copyOf(out.array(), out.position());
  }

  public static long get(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      value |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }
}
