package dev.quorumlog.store;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives each segment a WAL file, named after its first write. A file whose writes are all in tables
 * is used again: a sync of overwritten blocks needs no change to the file system's own records.
 */
final class WalFiles {
  static final String SUFFIX = ".wal";

  private static final Logger LOG = LoggerFactory.getLogger(WalFiles.class);
  private static final int MAX_SPARES = 2;

  private record Full(Path path, long lastWrite) {}

  private final Path database;
  private final long maxKeptBytes;
  private final Deque<Full> full = new ArrayDeque<>();
  private final Deque<Path> spares = new ArrayDeque<>();
  private @Nullable OpenOption direct;
  private @Nullable Path current;

  WalFiles(Path database, long segmentBytes) {
    this.database = database;
    maxKeptBytes = 2 * segmentBytes;
  }

  /** Opens the file for the writes from {@code firstWrite} on. */
  FileChannel next(long firstWrite, long lastFlushedWrite) throws IOException {
    boolean isFirst = current == null;
    if (current != null) {
      full.add(new Full(current, firstWrite - 1));
    }
    release(lastFlushedWrite);
    Path path = database.resolve(String.format(Locale.ROOT, "%015d%s", firstWrite, SUFFIX));
    current = path;
    if (spares.isEmpty()) {
      Files.createFile(path);
    } else {
      Files.move(spares.removeFirst(), path, ATOMIC_MOVE);
    }
    DurableFiles.syncParent(path);
    if (isFirst) {
      direct = findDirectOption(path);
    }
    return direct == null ? FileChannel.open(path, WRITE) : FileChannel.open(path, WRITE, direct);
  }

  /** Whether any file but the current one may still be needed. */
  boolean hasFull() {
    return !full.isEmpty();
  }

  /** Lets go of the files whose writes are all in tables. */
  void release(long lastFlushedWrite) throws IOException {
    while (!full.isEmpty() && full.getFirst().lastWrite() <= lastFlushedWrite) {
      Path free = full.removeFirst().path();
      if (spares.size() < MAX_SPARES && Files.size(free) <= maxKeptBytes) {
        spares.add(free);
      } else {
        Files.delete(free);
      }
    }
  }

  /** The file that is being written. */
  @Override
  public String toString() {
    return String.valueOf(current);
  }

  /**
   * Nothing reads a WAL but a start, so the page cache would only cost a copy. The option lies
   * outside Java SE, and a write is synced with or without it.
   */
  private static @Nullable OpenOption findDirectOption(Path empty) {
    int block = Fragment.BLOCK_BYTES;
    try {
      OpenOption option =
          (OpenOption)
              Class.forName("com.sun.nio.file.ExtendedOpenOption").getField("DIRECT").get(null);
      // Some file systems take the option, and then refuse writes or want larger blocks.
      try (FileChannel probe = FileChannel.open(empty, WRITE, option)) {
        probe.write(ByteBuffer.allocateDirect(2 * block).alignedSlice(block).limit(block), 0);
      }
      return option;
    } catch (IOException | ReflectiveOperationException | UnsupportedOperationException e) {
      LOG.debug("{} takes no direct I/O", empty, e);
      return null;
    }
  }
}
