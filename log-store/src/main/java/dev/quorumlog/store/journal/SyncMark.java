package dev.quorumlog.store.journal;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.primitives.Longs;
import dev.quorumlog.store.StoreDamagedException;
import dev.quorumlog.store.directory.DurableFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.List;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The number of the last synced write, kept beside the journals so that one which has lost its end
 * can be told from one whose last write was torn. It may lag after a power cut, but is never ahead.
 *
 * <p>The file is mapped and holds the incarnation, the {@link Stamp}'s secret, then 48 bits of
 * number with 16 of checksum. So an update is one aligned store: it costs no system call, and a
 * kill cannot tear it. A copy holds the incarnation and the secret, with a number that lags.
 */
public final class SyncMark {
  private static final String FILE_NAME = "SYNCED";
  private static final int SECRET_AT = Long.BYTES;
  private static final int WRITE_AT = 2 * Long.BYTES;
  private static final int FILE_BYTES = 3 * Long.BYTES;
  private static final int CHECK_BITS = 16;

  private final Path file;
  private final MappedByteBuffer mapped;
  private final long incarnation;
  private final Stamp stamp;

  private SyncMark(Path file, MappedByteBuffer mapped) {
    this.file = file;
    this.mapped = mapped;
    this.incarnation = mapped.getLong(0);
    this.stamp = new Stamp(mapped.getLong(SECRET_AT));
  }

  /** Makes the mark of a database that has had no write, unless there is one. */
  public static void create(Path database, long incarnation) throws IOException {
    Path file = database.resolve(FILE_NAME);
    if (Files.notExists(file)) {
      DurableFiles.replace(file, encode(incarnation, new SecureRandom().nextLong()));
    }
  }

  /**
   * Opens the mark, which is made again from its copy if need be.
   *
   * @throws StoreDamagedException if neither is intact and of this incarnation
   */
  public static SyncMark open(Path database, long incarnation) throws IOException {
    Path file = database.resolve(FILE_NAME);
    ByteBuffer own = readIfIntact(file);
    if (own == null || own.getLong(0) != incarnation) {
      ByteBuffer copy = readIfIntact(DurableFiles.copyOf(file));
      if (copy == null || copy.getLong(0) != incarnation) {
        throw new StoreDamagedException(
            own == null
                ? "The file " + file + " is missing or fails its checksum."
                : "The database %s is of incarnation %d, but the identity file names %d."
                    .formatted(database, own.getLong(0), incarnation),
            null);
      }
      DurableFiles.replace(file, copy.array());
    }
    try (FileChannel channel = FileChannel.open(file, READ, WRITE)) {
      return new SyncMark(file, channel.map(FileChannel.MapMode.READ_WRITE, 0, FILE_BYTES));
    }
  }

  /** Gives the mark, which must not be open, another incarnation. */
  public static void reincarnate(Path database, long incarnation) throws IOException {
    Path file = database.resolve(FILE_NAME);
    for (Path each : List.of(file, DurableFiles.copyOf(file))) {
      ByteBuffer content = readIfIntact(each);
      if (content != null) {
        DurableFiles.replace(each, content.putLong(0, incarnation).array());
      }
    }
  }

  private static @Nullable ByteBuffer readIfIntact(Path file) throws IOException {
    if (Files.notExists(file)) {
      return null;
    }
    ByteBuffer content = ByteBuffer.wrap(DurableFiles.readStart(file, FILE_BYTES + 1));
    if (content.limit() != FILE_BYTES) {
      return null;
    }
    long packed = content.getLong(WRITE_AT);
    return packed == pack(packed >>> CHECK_BITS, content.getLong(SECRET_AT)) ? content : null;
  }

  private static byte[] encode(long incarnation, long secret) {
    ByteBuffer content = ByteBuffer.allocate(FILE_BYTES).putLong(incarnation).putLong(secret);
    return content.putLong(pack(Stamp.NO_WRITE, secret)).array();
  }

  /** Puts the mark and its copy right, and says whether either was wrong. */
  public boolean mend(long lastWrite) throws IOException {
    boolean wasWrong =
        mapped.getLong(0) != incarnation || mapped.getLong(SECRET_AT) != stamp.secret();
    mapped.putLong(0, incarnation).putLong(SECRET_AT, stamp.secret());
    advance(lastWrite);
    return DurableFiles.ensure(DurableFiles.copyOf(file), encode(incarnation, stamp.secret()))
        || wasWrong;
  }

  public Stamp stamp() {
    return stamp;
  }

  public long lastWrite() {
    return mapped.getLong(WRITE_AT) >>> CHECK_BITS;
  }

  public void advance(long write) {
    mapped.putLong(WRITE_AT, pack(write, stamp.secret()));
  }

  public void sync() {
    mapped.force();
  }

  private static long pack(long write, long secret) {
    CRC32C crc = new CRC32C();
    crc.update(Longs.toByteArray(secret));
    crc.update(Longs.toByteArray(write));
    return (write << CHECK_BITS) | (crc.getValue() & ((1 << CHECK_BITS) - 1));
  }
}
