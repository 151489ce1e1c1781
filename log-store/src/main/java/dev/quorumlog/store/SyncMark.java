package dev.quorumlog.store;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.primitives.Longs;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.zip.CRC32C;

/**
 * The number of the last synced write, kept beside the WAL so that a WAL which has lost its end can
 * be told from one whose last write was torn. It may lag after a power cut, but is never ahead.
 *
 * <p>The file is mapped and holds the incarnation, the {@link Stamp}'s secret, then 48 bits of
 * number with 16 of checksum. So an update is one aligned store: it costs no system call, and a
 * kill cannot tear it.
 */
final class SyncMark {
  private static final String FILE_NAME = "SYNCED";
  private static final int SECRET_AT = Long.BYTES;
  private static final int WRITE_AT = 2 * Long.BYTES;
  private static final int FILE_BYTES = 3 * Long.BYTES;
  private static final int CHECK_BITS = 16;

  private final MappedByteBuffer mapped;
  private final Stamp stamp;

  private SyncMark(MappedByteBuffer mapped) {
    this.mapped = mapped;
    this.stamp = new Stamp(mapped.getLong(SECRET_AT));
  }

  /** Makes the mark of a database that has had no write, unless there is one. */
  static void create(Path database, long incarnation) throws IOException {
    Path file = database.resolve(FILE_NAME);
    if (Files.notExists(file)) {
      long secret = new SecureRandom().nextLong();
      ByteBuffer content = ByteBuffer.allocate(FILE_BYTES).putLong(incarnation).putLong(secret);
      DurableFiles.replace(file, content.putLong(pack(Stamp.NO_WRITE, secret)).array());
    }
  }

  /** Opens the mark without changing it. */
  static SyncMark open(Path database, long incarnation) throws IOException {
    Path file = database.resolve(FILE_NAME);
    if (Files.notExists(file) || Files.size(file) != FILE_BYTES) {
      throw new StoreDamagedException("The file " + file + " is missing or cut short.", null);
    }
    MappedByteBuffer mapped;
    try (FileChannel channel = FileChannel.open(file, READ, WRITE)) {
      mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, FILE_BYTES);
    }
    SyncMark mark = new SyncMark(mapped);
    if (mapped.getLong(WRITE_AT) != pack(mark.lastWrite(), mark.stamp.secret())) {
      throw new StoreDamagedException("The file " + file + " fails its checksum.", null);
    }
    if (mapped.getLong(0) != incarnation) {
      throw new StoreDamagedException(
          "The database %s is of incarnation %d, but the identity file names %d."
              .formatted(database, mapped.getLong(0), incarnation),
          null);
    }
    return mark;
  }

  Stamp stamp() {
    return stamp;
  }

  long lastWrite() {
    return mapped.getLong(WRITE_AT) >>> CHECK_BITS;
  }

  void advance(long write) {
    mapped.putLong(WRITE_AT, pack(write, stamp.secret()));
  }

  void sync() {
    mapped.force();
  }

  private static long pack(long write, long secret) {
    CRC32C crc = new CRC32C();
    crc.update(Longs.toByteArray(secret));
    crc.update(Longs.toByteArray(write));
    return (write << CHECK_BITS) | (crc.getValue() & ((1 << CHECK_BITS) - 1));
  }
}
