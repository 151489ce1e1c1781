package dev.quorumlog.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/**
 * Looks at RocksDB's manifest before RocksDB 11 does, which loops for ever on a fragment whose type
 * has turned into that of a WAL's. A manifest is blocks of 32 KiB that hold fragments: a checksum
 * (4 bytes), a length (2), a type (1) and the data.
 */
final class ManifestCheck {
  private static final int BLOCK_BYTES = 32 << 10;
  private static final int LENGTH_AT = 4;
  private static final int TYPE_AT = 6;
  private static final int HEADER_BYTES = 7;
  private static final int LAST_TYPE = 4;
  private static final int CHECKSUM_MASK = 0xa282ead8;

  private ManifestCheck() {}

  /** Throws {@link StoreDamagedException}, or returns. */
  static void run(Path database) throws IOException {
    Path current = database.resolve("CURRENT");
    String name = Files.exists(current) ? Files.readString(current, ISO_8859_1).strip() : "";
    if (!name.matches("MANIFEST-\\d+") || Files.notExists(database.resolve(name))) {
      throw Health.describeDamage(
          database, "its file CURRENT is missing or names no manifest", null);
    }
    ByteBuffer block = ByteBuffer.allocate(BLOCK_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    try (InputStream in = Files.newInputStream(database.resolve(name))) {
      for (long start = 0;
          block.limit(in.readNBytes(block.array(), 0, BLOCK_BYTES)).hasRemaining();
          start += BLOCK_BYTES) {
        for (int at = 0; at + HEADER_BYTES <= block.limit(); at = end(block, at)) {
          if (Byte.toUnsignedInt(block.get(at + TYPE_AT)) > LAST_TYPE) {
            throw Health.describeDamage(
                database, name + " is garbled at byte " + (start + at), null);
          }
          if (!isIntact(block, at)) {
            break;
          }
        }
      }
    }
  }

  private static int end(ByteBuffer block, int at) {
    return at + HEADER_BYTES + Short.toUnsignedInt(block.getShort(at + LENGTH_AT));
  }

  private static boolean isIntact(ByteBuffer block, int at) {
    if (end(block, at) > block.limit()) {
      return false;
    }
    CRC32C crc = new CRC32C();
    crc.update(block.array(), at + TYPE_AT, end(block, at) - at - TYPE_AT);
    return Integer.rotateRight((int) crc.getValue(), 15) + CHECKSUM_MASK == block.getInt(at);
  }
}
