package dev.quorumlog.store.directory;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import dev.quorumlog.store.StoreOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.SplittableRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A file that only takes up room. It is given up when the disk is full, whoever filled it, so that
 * the store can still write the changes that free space. What fills the disk may take that room
 * too, so a running store gives up only one half, and leaves the other for its next start.
 */
public final class Reserve {
  private static final Logger LOG = LoggerFactory.getLogger(Reserve.class);

  /**
   * The running store's half is made again only once that leaves plenty, so that it does not come
   * and go.
   */
  private static final int HALVES_FREE_TO_MAKE = 4;

  private final Path file;
  private final long halfBytes;
  private volatile boolean isDiskLow;

  /** Each half is enough to flush one segment, and for the small writes after that. */
  public Reserve(Path database, StoreOptions options) {
    file = database.resolve("RESERVE");
    halfBytes = options.segmentBytes() * 5 / 4;
  }

  public long freeDiskBytes() {
    return requireNonNull(file.getParent()).toFile().getUsableSpace();
  }

  /** Whether, when last looked at, the disk had little more room than a half gives. */
  public boolean isDiskLow() {
    return isDiskLow;
  }

  /** Whether the disk may have no room for a flush. */
  public boolean isDiskFull() {
    return freeDiskBytes() < halfBytes;
  }

  /** Gives up the running store's half if the disk is nearly full. */
  public void releaseIfNeeded() throws IOException {
    releaseDownTo(halfBytes);
  }

  /** Gives up a half, be it the last, if the disk is nearly full. */
  public void releaseToStart() throws IOException {
    releaseDownTo(halfBytes);
    releaseDownTo(0);
  }

  private synchronized void releaseDownTo(long keptBytes) throws IOException {
    long freeBytes = freeDiskBytes();
    isDiskLow = freeBytes < 2 * halfBytes;
    long givenBytes = file.toFile().length() - keptBytes;
    if (freeBytes < halfBytes && givenBytes > 0) {
      try (FileChannel out = FileChannel.open(file, WRITE)) {
        out.truncate(keptBytes);
      }
      LOG.warn("The disk has only {} bytes free, so {} gives up {}", freeBytes, file, givenBytes);
    }
  }

  /** Takes back what was given up. Scarce room is shared evenly between this run and the next. */
  public void restoreIfPossible() throws IOException {
    growTo(Math.min(halfBytes, (file.toFile().length() + freeDiskBytes()) / 2));
    if (freeDiskBytes() >= HALVES_FREE_TO_MAKE * halfBytes) {
      growTo(2 * halfBytes);
    }
  }

  private void growTo(long sizeBytes) throws IOException {
    if (file.toFile().length() >= sizeBytes) {
      return;
    }
    // Random, since some file systems store zeros in no space.
    byte[] filler = new byte[256 << 10];
    new SplittableRandom().nextBytes(filler);
    try (FileChannel out = FileChannel.open(file, CREATE, WRITE)) {
      for (long at = out.size(); at < sizeBytes; ) {
        int length = (int) Math.min(filler.length, sizeBytes - at);
        at = DurableFiles.writeFully(out, ByteBuffer.wrap(filler, 0, length), at);
      }
    }
  }
}
