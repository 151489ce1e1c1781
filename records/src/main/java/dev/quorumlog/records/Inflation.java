package dev.quorumlog.records;

import static dev.quorumlog.records.InvalidBatchException.invalid;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import dev.quorumlog.records.InvalidBatchException.Kind;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.zip.GZIPInputStream;
import net.jpountz.lz4.LZ4FrameInputStream;

/** Decompresses a batch's records a piece at a time, up to {@link Batches#MAX_INFLATED_BYTES}. */
final class Inflation implements AutoCloseable {
  private static final int BUFFER_BYTES = 8 * 1024;

  private final Compression compression;
  private final InputStream stream;
  private int inflatedBytes;

  private Inflation(Compression compression, InputStream stream) {
    this.compression = compression;
    this.stream = stream;
  }

  static Inflation open(Compression compression, Region payload) throws InvalidBatchException {
    InputStream raw = new ByteArrayInputStream(payload.array(), payload.offset(), payload.length());
    try {
      InputStream stream =
          switch (compression) {
            case NONE -> raw;
            case GZIP -> new GZIPInputStream(raw, BUFFER_BYTES);
            case SNAPPY -> new SnappyBlocks(payload);
            case LZ4 -> new LZ4FrameInputStream(raw);
            case ZSTD -> new ZstdInputStreamNoFinalizer(raw, RecyclingBufferPool.INSTANCE);
          };
      return new Inflation(compression, stream);
    } catch (IOException | RuntimeException e) {
      throw undecodable(compression, e);
    }
  }

  /** All the records' bytes; {@code payload} itself if it is not compressed. */
  static Region whole(Compression compression, Region payload) throws InvalidBatchException {
    if (compression == Compression.NONE) {
      return payload;
    }
    // One byte more than the limit, so that a full buffer always means that there may be more.
    int most = Batches.MAX_INFLATED_BYTES + 1;
    byte[] plain = new byte[(int) Math.min(most, 4L * payload.length() + 64)];
    int size = 0;
    try (Inflation inflation = open(compression, payload)) {
      while (true) {
        size += inflation.read(plain, size, plain.length - size);
        if (size < plain.length) {
          return new Region(plain, 0, size);
        }
        plain = Arrays.copyOf(plain, Math.min(most, 2 * size));
      }
    }
  }

  /** Returns the number of bytes read, which is less than {@code length} only at the end. */
  int read(byte[] target, int offset, int length) throws InvalidBatchException {
    int read;
    try {
      read = stream.readNBytes(target, offset, length);
    } catch (SnappyBlocks.OversizedBlockException e) {
      throw tooLarge();
    } catch (IOException | RuntimeException e) {
      // The LZ4 library reports some malformed frames with a bare RuntimeException.
      throw undecodable(compression, e);
    }
    inflatedBytes += read;
    if (inflatedBytes > Batches.MAX_INFLATED_BYTES) {
      throw tooLarge();
    }
    return read;
  }

  @Override
  public void close() {
    try {
      stream.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private InvalidBatchException tooLarge() {
    return new InvalidBatchException(
        Kind.TOO_LARGE,
        "the batch's %s records inflate past the limit of %s bytes"
            .formatted(compression, Batches.MAX_INFLATED_BYTES));
  }

  private static InvalidBatchException undecodable(Compression compression, Exception cause) {
    return invalid("the batch's records are not valid " + compression + ": " + cause);
  }
}
