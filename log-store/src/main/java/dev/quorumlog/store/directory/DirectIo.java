package dev.quorumlog.store.directory;

import static java.nio.file.StandardOpenOption.READ;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Opens files past the page cache, where the file system allows that. */
public final class DirectIo {
  /** What positions, sizes and buffers must be aligned to. */
  public static final int BLOCK_BYTES = 4096;

  private final @Nullable OpenOption direct;

  /** Tries it on a file of the store. The option lies outside Java SE. */
  public DirectIo(Path sample) {
    OpenOption found;
    try {
      found =
          (OpenOption)
              Class.forName("com.sun.nio.file.ExtendedOpenOption").getField("DIRECT").get(null);
      // Some file systems take the option, and then refuse the calls or want larger blocks.
      try (FileChannel probe = FileChannel.open(sample, READ, found)) {
        probe.read(allocate(BLOCK_BYTES), 0);
      }
    } catch (IOException | ReflectiveOperationException | UnsupportedOperationException e) {
      LoggerFactory.getLogger(DirectIo.class).debug("{} takes no direct I/O", sample, e);
      found = null;
    }
    direct = found;
  }

  /** An aligned buffer of the whole blocks that fit in that size. */
  public static ByteBuffer allocate(int sizeBytes) {
    int capacity = sizeBytes & -BLOCK_BYTES;
    return ByteBuffer.allocateDirect(capacity + BLOCK_BYTES)
        .alignedSlice(BLOCK_BYTES)
        .slice(0, capacity);
  }

  public static long roundUp(long bytes) {
    return (bytes + BLOCK_BYTES - 1) & -BLOCK_BYTES;
  }

  /**
   * Fills a buffer from a position, and returns false if the file ends first or the disk cannot
   * read it. Either way, those bytes are gone.
   */
  public static boolean readFully(FileChannel file, ByteBuffer into, long position)
      throws ClosedChannelException {
    try {
      for (long at = position; into.hasRemaining(); ) {
        int count = file.read(into, at);
        at += count;
        // A direct read from the end of a partial block would be an error.
        if (count < 0 || (into.hasRemaining() && at >= file.size())) {
          return false;
        }
      }
      return true;
    } catch (ClosedChannelException interrupted) {
      throw interrupted;
    } catch (IOException e) {
      LoggerFactory.getLogger(DirectIo.class)
          .warn("A read at byte {} failed: {}", position, e.toString());
      return false;
    }
  }

  public boolean isAvailable() {
    return direct != null;
  }

  public FileChannel open(Path file, OpenOption how) throws IOException {
    return direct == null ? FileChannel.open(file, how) : FileChannel.open(file, how, direct);
  }
}
