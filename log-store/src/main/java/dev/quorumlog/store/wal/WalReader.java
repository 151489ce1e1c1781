package dev.quorumlog.store.wal;

import static dev.quorumlog.store.journal.Stamp.NO_WRITE;

import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.journal.Stamp;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/**
 * Reads a WAL file from its start, a write at a time. As a stream it gives the current write's
 * data, and never a byte that has not passed its checksum.
 */
final class WalReader extends InputStream {
  private final Path path;
  private final Stamp stamp;
  private final FileChannel file;
  private final CRC32C checksum = new CRC32C();
  private ByteBuffer fragment = ByteBuffer.allocate(Fragment.BLOCK_BYTES);
  private long position;
  private long write = NO_WRITE;

  WalReader(Path path, Stamp stamp) throws IOException {
    this.path = path;
    this.stamp = stamp;
    file = FileChannel.open(path);
  }

  /** The number of the current write. */
  long write() {
    return write;
  }

  /** Moves to the next write, and says whether it starts intact and is next in number too. */
  boolean beginWrite() throws IOException {
    checksum.reset();
    long next = stampAt(position);
    boolean follows = next != NO_WRITE && (write == NO_WRITE || next == write + 1);
    write = next;
    return follows && readFragment();
  }

  /** Passes over the rest of the current write, and says whether it is whole. */
  boolean skipWrite() throws IOException {
    while (!Fragment.isLast(fragment)) {
      if (!readFragment()) {
        return false;
      }
    }
    return true;
  }

  /** The highest write that has left a trace in the part of the file that has not been read. */
  long highestStampInRest() throws IOException {
    long highest = NO_WRITE;
    long sizeBytes = file.size();
    for (long at = position; at < sizeBytes; at += Fragment.BLOCK_BYTES) {
      highest = Math.max(highest, stampAt(at));
    }
    return highest;
  }

  @Override
  public int read() throws IOException {
    return hasData() ? Byte.toUnsignedInt(fragment.get()) : -1;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    if (!hasData()) {
      return -1;
    }
    int count = Math.min(length, fragment.remaining());
    fragment.get(into, offset, count);
    return count;
  }

  private boolean hasData() throws IOException {
    while (!fragment.hasRemaining() && !Fragment.isLast(fragment)) {
      if (!readFragment()) {
        throw new IOException(path + " has changed at byte " + position + " since it was checked");
      }
    }
    return fragment.hasRemaining();
  }

  private boolean readFragment() throws IOException {
    if (!fill(position, Fragment.HEADER_BYTES)
        || stamp.decode(fragment, Fragment.STAMP_AT) != write) {
      return false;
    }
    long sizeBytes = Fragment.sizeBytes(fragment);
    if (sizeBytes > Fragment.MAX_BYTES
        || !fill(position, (int) sizeBytes)
        || !Fragment.isIntact(fragment, checksum)) {
      return false;
    }
    position += sizeBytes;
    fragment
        .limit(Fragment.HEADER_BYTES + Fragment.dataBytes(fragment))
        .position(Fragment.HEADER_BYTES);
    return true;
  }

  private long stampAt(long at) throws IOException {
    return fill(at, Fragment.HEADER_BYTES) ? stamp.decode(fragment, Fragment.STAMP_AT) : NO_WRITE;
  }

  private boolean fill(long at, int sizeBytes) throws IOException {
    if (fragment.capacity() < sizeBytes) {
      fragment = ByteBuffer.allocate(sizeBytes);
    }
    fragment.clear().limit(sizeBytes);
    return DirectIo.readFully(file, fragment, at);
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
