package dev.quorumlog.store;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Appends writes to the WAL, through one buffer that is a {@link Fragment} in the making. A write
 * that is begun and never synced is overwritten by the next. I/O errors are thrown unchecked.
 */
final class WalWriter implements AutoCloseable {
  private final WalFiles files;
  private final Stamp stamp;
  private final ByteBuffer buffer;
  private final CRC32C checksum = new CRC32C();
  private FileChannel file;
  private byte[] stampOfWrite = {};
  private long syncedBytes;
  private long position;

  WalWriter(WalFiles files, Stamp stamp, long firstWrite, long segmentBytes) throws IOException {
    this.files = files;
    this.stamp = stamp;
    int block = Fragment.BLOCK_BYTES;
    int capacity = (int) Math.min(Fragment.MAX_BYTES, segmentBytes / 4) & -block;
    buffer = ByteBuffer.allocateDirect(capacity + block).alignedSlice(block).slice(0, capacity);
    file = files.next(firstWrite, Stamp.NO_WRITE);
  }

  /** How much of the current file is filled. */
  long sizeBytes() {
    return syncedBytes;
  }

  void nextFile(long firstWrite, long lastFlushedWrite) {
    try {
      file.close();
      file = files.next(firstWrite, lastFlushedWrite);
      syncedBytes = 0;
    } catch (IOException e) {
      throw failed(e);
    }
  }

  void begin(long write) {
    stampOfWrite = stamp.encode(write);
    position = syncedBytes;
    checksum.reset();
    buffer.clear().position(Fragment.HEADER_BYTES);
  }

  void add(Mutation mutation) {
    add(mutation.kind(), mutation.key(), UnsafeByteOperations.unsafeWrap(mutation.value()));
  }

  /**
   * Adds a mutation, and returns its key and value as they lie in native memory, end to end. They
   * stay there until the next call. Returns null if they are too large to lie in one piece.
   */
  @Nullable ByteBuffer add(int kind, byte[] key, ByteString value) {
    long contentBytes = (long) key.length + value.size();
    if (buffer.remaining() < Mutation.HEADER_BYTES + contentBytes
        && buffer.position() > Fragment.HEADER_BYTES) {
      writeFragment(false);
    }
    buffer.put((byte) kind).putInt(key.length).putInt(value.size());
    if (buffer.remaining() < contentBytes) {
      addInPieces(UnsafeByteOperations.unsafeWrap(key));
      addInPieces(value);
      return null;
    }
    int start = buffer.position();
    value.copyTo(buffer.put(key));
    return buffer.slice(start, (int) contentBytes);
  }

  /** Ends the write, and returns once it is on disk. */
  void sync() {
    writeFragment(true);
    try {
      file.force(false);
    } catch (IOException e) {
      throw failed(e);
    }
    syncedBytes = position;
  }

  private void addInPieces(ByteString bytes) {
    for (int done = 0; done < bytes.size(); ) {
      if (!buffer.hasRemaining()) {
        writeFragment(false);
      }
      int count = Math.min(bytes.size() - done, buffer.remaining());
      bytes.substring(done, done + count).copyTo(buffer);
      done += count;
    }
  }

  private void writeFragment(boolean isLast) {
    Fragment.seal(buffer, stampOfWrite, isLast, checksum);
    try {
      while (buffer.hasRemaining()) {
        position += file.write(buffer, position);
      }
    } catch (IOException e) {
      throw failed(e);
    }
    buffer.clear().position(Fragment.HEADER_BYTES);
  }

  private UncheckedIOException failed(IOException e) {
    return new UncheckedIOException(files + ": " + e.getMessage(), e);
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      LoggerFactory.getLogger(WalWriter.class).warn("{} did not close cleanly", files, e);
    }
  }
}
