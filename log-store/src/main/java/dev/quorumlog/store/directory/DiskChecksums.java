package dev.quorumlog.store.directory;

import static java.nio.file.StandardOpenOption.READ;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/** Computes the CRC-32C of what the disk itself holds. One caller at a time. */
public final class DiskChecksums {
  private static final int BUFFER_BYTES = 256 << 10;

  private final DirectIo directIo;
  private final ByteBuffer buffer = DirectIo.allocate(BUFFER_BYTES);

  public DiskChecksums(DirectIo directIo) {
    this.directIo = directIo;
  }

  /** Whether the file exists, and starts with so many bytes that have this checksum. */
  public boolean matches(Path file, long sizeBytes, int checksum) throws IOException {
    try (FileChannel channel = directIo.open(file, READ)) {
      return matches(channel, 0, sizeBytes, checksum);
    } catch (NoSuchFileException e) {
      return false;
    }
  }

  /** The same for any range of a file that {@link DirectIo} has opened. */
  public synchronized boolean matches(FileChannel file, long position, long sizeBytes, int checksum)
      throws ClosedChannelException {
    CRC32C crc = new CRC32C();
    long end = position + sizeBytes;
    for (long at = position & -DirectIo.BLOCK_BYTES; at < end; at += BUFFER_BYTES) {
      int wanted = (int) Math.min(BUFFER_BYTES, end - at);
      // The last block of a file comes short, which is no failure.
      DirectIo.readFully(file, buffer.clear().limit((int) DirectIo.roundUp(wanted)), at);
      if (buffer.position() < wanted) {
        return false;
      }
      crc.update(buffer.limit(wanted).position((int) Math.max(0, position - at)));
    }
    return (int) crc.getValue() == checksum;
  }
}
