package dev.quorumlog.store.repair;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.directory.DurableFiles;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Table;
import dev.quorumlog.store.index.Varints;
import dev.quorumlog.store.journal.TableFormat;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.CRC32C;
import org.rocksdb.RocksDBException;

/**
 * RocksDB's list of its tables: blocks of 32 KiB that hold fragments, each a checksum (4 bytes), a
 * length (2), a type (1) and data. It is looked at before RocksDB 11 does, which loops for ever on
 * a fragment whose type has turned into that of a WAL's.
 */
final class Manifest {
  static final String CURRENT = "CURRENT";

  private static final int BLOCK_BYTES = 32 << 10;
  private static final int LENGTH_AT = 4;
  private static final int TYPE_AT = 6;
  private static final int HEADER_BYTES = 7;
  private static final int FULL = 1;
  private static final int FIRST = 2;
  private static final int MIDDLE = 3;
  private static final int LAST = 4;
  private static final int DELETED_FILE_TAG = 6;

  private Manifest() {}

  /** The manifest in use, or an exception that means damage. */
  static Path current(Path database) throws IOException, RocksDBException {
    Path current = database.resolve(CURRENT);
    String name =
        Files.exists(current)
            ? new String(DurableFiles.readStart(current, BLOCK_BYTES), ISO_8859_1).strip()
            : "";
    if (!name.matches("MANIFEST-\\d+") || Files.notExists(database.resolve(name))) {
      throw Database.damage("its file CURRENT is missing or names no manifest");
    }
    return database.resolve(name);
  }

  static void makeCurrent(Path database, String name) throws IOException {
    DurableFiles.ensure(database.resolve(CURRENT), (name + "\n").getBytes(ISO_8859_1));
  }

  /** Where the last whole record ends. Throws damage at a fragment that would hang RocksDB. */
  static long intactBytes(Path manifest) throws IOException, RocksDBException {
    ByteBuffer block = ByteBuffer.allocate(BLOCK_BYTES).order(LITTLE_ENDIAN);
    long intactBytes = 0;
    boolean isBroken = false;
    try (FileChannel file = FileChannel.open(manifest)) {
      for (long start = 0; start < file.size(); start += BLOCK_BYTES) {
        DirectIo.readFully(file, block.clear(), start);
        block.flip();
        for (int at = 0; at + HEADER_BYTES <= block.limit(); at = end(block, at)) {
          int type = Byte.toUnsignedInt(block.get(at + TYPE_AT));
          if (type > LAST) {
            throw Database.damage(manifest.getFileName() + " is garbled at byte " + (start + at));
          }
          if (end(block, at) > block.limit() || checksum(block, at) != block.getInt(at)) {
            isBroken = true;
            break;
          }
          if (!isBroken && (type == FULL || type == LAST)) {
            intactBytes = start + end(block, at);
          }
        }
      }
    }
    return intactBytes;
  }

  /** Takes tables of the index off the list, which RocksDB has no call for. It must be closed. */
  static void dropTables(Path manifest, List<Table> tables) throws IOException, RocksDBException {
    ByteArrayOutputStream edit = new ByteArrayOutputStream();
    for (Table table : tables) {
      long number = Long.parseLong(table.name().replace(".sst", ""));
      edit.writeBytes(Varints.of(DELETED_FILE_TAG, table.level(), number));
    }
    long position = intactBytes(manifest);
    try (FileChannel file = FileChannel.open(manifest, WRITE)) {
      file.truncate(position);
      for (ByteBuffer rest = ByteBuffer.wrap(edit.toByteArray()); rest.hasRemaining(); ) {
        int room = BLOCK_BYTES - (int) (position % BLOCK_BYTES);
        ByteBuffer next = room < HEADER_BYTES ? ByteBuffer.allocate(room) : fragment(rest, room);
        position = DurableFiles.writeFully(file, next, position);
      }
      file.force(false);
    }
  }

  private static ByteBuffer fragment(ByteBuffer rest, int roomBytes) {
    int length = Math.min(rest.remaining(), roomBytes - HEADER_BYTES);
    boolean isFirst = rest.position() == 0;
    boolean isLast = length == rest.remaining();
    ByteBuffer out = ByteBuffer.allocate(HEADER_BYTES + length).order(LITTLE_ENDIAN);
    out.putShort(LENGTH_AT, (short) length);
    out.put(TYPE_AT, (byte) (isFirst ? (isLast ? FULL : FIRST) : (isLast ? LAST : MIDDLE)));
    rest.get(out.array(), HEADER_BYTES, length);
    return out.putInt(0, checksum(out, 0));
  }

  private static int end(ByteBuffer block, int at) {
    return at + HEADER_BYTES + Short.toUnsignedInt(block.getShort(at + LENGTH_AT));
  }

  private static int checksum(ByteBuffer block, int at) {
    CRC32C crc = new CRC32C();
    crc.update(block.array(), at + TYPE_AT, end(block, at) - at - TYPE_AT);
    return TableFormat.mask(crc);
  }
}
