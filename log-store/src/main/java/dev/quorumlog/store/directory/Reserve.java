package dev.quorumlog.store.directory;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import dev.quorumlog.store.StoreOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A file that only takes up room. It is given up when the disk is full, whoever filled it, so that
 * the store can still start, and write the changes that free space.
 */
public final class Reserve {
  private static final Logger LOG = LoggerFactory.getLogger(Reserve.class);

  /** It is made again only once that leaves plenty, so that it does not come and go. */
  private static final int SIZES_FREE_TO_MAKE = 4;

  private final Path file;
  private final long sizeBytes;
  private volatile boolean isDiskLow;

  /** Enough to flush one segment, and for the small writes after that. */
  public Reserve(Path database, StoreOptions options) {
    file = database.resolve("RESERVE");
    sizeBytes = options.segmentBytes() * 5 / 4;
  }

  public long freeDiskBytes() {
    return requireNonNull(file.getParent()).toFile().getUsableSpace();
  }

  /** Whether, when last looked at, the disk had little more room than the reserve gives. */
  public boolean isDiskLow() {
    return isDiskLow;
  }

  /** Gives the reserve up if the disk is nearly full, and says whether it did. */
  public boolean releaseIfNeeded() throws IOException {
    long freeBytes = freeDiskBytes();
    isDiskLow = freeBytes < 2 * sizeBytes;
    boolean isReleased = freeBytes < sizeBytes && Files.deleteIfExists(file);
    if (isReleased) {
      LOG.warn("The disk has only {} bytes free, so {} is given up", freeBytes, file);
    }
    return isReleased;
  }

  /** Makes the reserve if it is missing and there is room. */
  public void restoreIfPossible() throws IOException {
    if (file.toFile().length() >= sizeBytes || freeDiskBytes() < SIZES_FREE_TO_MAKE * sizeBytes) {
      return;
    }
    // Random, since some file systems store zeros in no space.
    byte[] filler = new byte[(int) Math.min(sizeBytes, 256 << 10)];
    new SplittableRandom().nextBytes(filler);
    try (FileChannel out = FileChannel.open(file, CREATE, WRITE)) {
      for (long at = out.size(); at < sizeBytes; ) {
        at = DurableFiles.writeFully(out, ByteBuffer.wrap(filler), at);
      }
    }
  }
}
