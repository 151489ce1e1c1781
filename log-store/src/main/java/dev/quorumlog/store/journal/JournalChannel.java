package dev.quorumlog.store.journal;

import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.directory.DurableFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The open journal's file. It takes whole blocks, and throws I/O errors unchecked. */
public final class JournalChannel implements AutoCloseable {
  private record Open(Path path, long segment, FileChannel cached, FileChannel direct) {}

  private final JournalFiles files;
  private final DirectIo directIo;
  private final List<SealedPayload> unsynced = new ArrayList<>();
  private List<SealedPayload> payloads = new ArrayList<>();
  private @Nullable Open open;
  private long syncedBytes;
  private long position;
  private volatile long sealedBytes;

  public JournalChannel(JournalFiles files, DirectIo directIo) {
    this.files = files;
    this.directIo = directIo;
  }

  /** Goes back to the end of the last synced write, or opens this segment's file if none is. */
  public void beginWrite(long segment) {
    unsynced.clear();
    position = syncedBytes;
    if (open == null) {
      try {
        Path path = files.take(segment);
        open = new Open(path, segment, FileChannel.open(path, WRITE), directIo.open(path, WRITE));
      } catch (IOException e) {
        throw new UncheckedIOException(e.toString(), e);
      }
    }
  }

  /** Where the next bytes go. */
  public long position() {
    return position;
  }

  /** How much of the file is filled. */
  public long sizeBytes() {
    return syncedBytes;
  }

  /** How much of that is payloads that stay there. Any thread may ask. */
  public long sealedBytes() {
    return sealedBytes;
  }

  /**
   * Writes blocks from an aligned buffer.
   *
   * @param willBeRead whether they are worth a copy in the page cache
   */
  public void append(ByteBuffer blocks, boolean willBeRead) {
    Open file = requireNonNull(open);
    try {
      position =
          DurableFiles.writeFully(willBeRead ? file.cached() : file.direct(), blocks, position);
    } catch (IOException e) {
      throw new UncheckedIOException(file.path() + ": " + e.getMessage(), e);
    }
  }

  void keep(SealedPayload payload) {
    unsynced.add(payload);
  }

  /** Puts what has been appended on disk, without ending the write. */
  void force() {
    Open file = requireNonNull(open);
    try {
      file.cached().force(false);
    } catch (IOException e) {
      throw new UncheckedIOException(file.path() + ": " + e.getMessage(), e);
    }
  }

  public void sync() {
    force();
    syncedBytes = position;
    long bytes = sealedBytes;
    for (SealedPayload payload : unsynced) {
      bytes += payload.sizeBytes();
    }
    sealedBytes = bytes;
    payloads.addAll(unsynced);
  }

  /** Hands the file over as full, if it has any write. */
  public void end(long lastWrite) {
    Open file = open;
    if (file != null && syncedBytes > 0) {
      close();
      files.addFull(
          new FullJournal(
              file.path(),
              file.segment(),
              lastWrite,
              syncedBytes,
              payloads.isEmpty() ? null : payloads));
      payloads = new ArrayList<>();
      syncedBytes = 0;
      sealedBytes = 0;
    }
  }

  @Override
  public void close() {
    Open file = open;
    open = null;
    if (file != null) {
      try {
        file.cached().close();
        file.direct().close();
      } catch (IOException e) {
        LoggerFactory.getLogger(JournalChannel.class)
            .warn("{} did not close cleanly", file.path(), e);
      }
    }
  }
}
