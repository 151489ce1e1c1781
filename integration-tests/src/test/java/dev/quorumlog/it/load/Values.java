package dev.quorumlog.it.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.hash.Hashing;
import dev.quorumlog.it.history.Keys;
import java.util.Arrays;
import java.util.SplittableRandom;

/** Record values: a name, then filler that follows from the name, so that damage shows. */
public final class Values {
  private Values() {}

  public static byte[] of(String name, int sizeBytes) {
    byte[] head = (name + "|").getBytes(ISO_8859_1);
    byte[] value = new byte[Math.max(sizeBytes, head.length)];
    new SplittableRandom(name.hashCode()).nextBytes(value);
    System.arraycopy(head, 0, value, 0, head.length);
    return value;
  }

  static byte[] keyOf(byte[] value) {
    return Keys.of(nameOf(value)).getBytes(ISO_8859_1);
  }

  /** The name that a value was made from or, if it is damaged, one that nobody sent. */
  public static String nameOf(byte[] value) {
    String head = new String(value, 0, Math.min(value.length, 100), ISO_8859_1);
    String name = head.substring(0, Math.max(0, head.indexOf('|')));
    return Arrays.equals(value, of(name, value.length))
        ? name
        : "damaged-" + Hashing.crc32c().hashBytes(value);
  }
}
