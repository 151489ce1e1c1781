package dev.quorumlog.records;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdOutputStreamNoFinalizer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.zip.GZIPOutputStream;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4FrameOutputStream;
import net.jpountz.xxhash.XXHashFactory;
import org.xerial.snappy.SnappyOutputStream;

/** Compresses a batch's records in the framing that every Kafka client reads. */
final class Deflation {
  private static final int BUFFER_BYTES = 8 * 1024;

  /** Kafka's default level, which it takes to mean the fast compressor. */
  private static final int FAST_LZ4_LEVEL = 9;

  private Deflation() {}

  /** Returns the header of {@code plainBatch}, unchanged, followed by its records, compressed. */
  static Region compress(Compression compression, Region plainBatch) {
    if (compression == Compression.NONE) {
      return plainBatch;
    }
    Region records = plainBatch.from(Layout.RECORDS);
    Sink sink = new Sink(BatchHeader.SIZE + records.length() / 2);
    sink.write(plainBatch.array(), plainBatch.offset(), BatchHeader.SIZE);
    try (OutputStream stream = open(compression, sink)) {
      stream.write(records.array(), records.offset(), records.length());
    } catch (IOException e) {
      throw new UncheckedIOException("compressing with " + compression + " failed", e);
    }
    return sink.region();
  }

  /**
   * Returns the header of a batch, unchanged, followed by its records in another compression. They
   * pass through a small buffer, so only the result takes memory.
   */
  static Region recompress(Region batch, Compression from, Compression to, int level, int maxBytes)
      throws InvalidBatchException {
    Sink sink = new Sink(batch.length());
    sink.write(batch.array(), batch.offset(), BatchHeader.SIZE);
    byte[] buffer = new byte[BUFFER_BYTES];
    try (Inflation records = Inflation.open(from, batch.from(Layout.RECORDS));
        OutputStream stream = open(to, level, sink)) {
      for (int read = buffer.length; read == buffer.length && sink.size() <= maxBytes; ) {
        read = records.read(buffer, 0, buffer.length);
        stream.write(buffer, 0, read);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("compressing with " + to + " failed", e);
    }
    if (sink.size() > maxBytes) {
      throw new InvalidBatchException(
          InvalidBatchException.Kind.TOO_LARGE,
          "it has more than " + maxBytes + " bytes once its compression is " + to);
    }
    // A log caches a batch by its size, so it must not keep a larger array alive.
    return new Region(sink.toByteArray(), 0, sink.size());
  }

  private static OutputStream open(Compression compression, int level, Sink sink)
      throws IOException {
    return switch (compression) {
      case NONE, SNAPPY -> open(compression, sink);
      case GZIP -> new LevelledGzip(sink, level);
      case LZ4 ->
          level == FAST_LZ4_LEVEL
              ? open(compression, sink)
              : new LZ4FrameOutputStream(
                  sink,
                  LZ4FrameOutputStream.BLOCKSIZE.SIZE_64KB,
                  -1,
                  LZ4Factory.fastestInstance().highCompressor(level),
                  XXHashFactory.fastestInstance().hash32(),
                  LZ4FrameOutputStream.FLG.Bits.BLOCK_INDEPENDENCE);
      case ZSTD -> new ZstdOutputStreamNoFinalizer(sink, RecyclingBufferPool.INSTANCE, level);
    };
  }

  private static OutputStream open(Compression compression, Sink sink) throws IOException {
    return switch (compression) {
      case NONE -> sink;
      case GZIP -> new GZIPOutputStream(sink, BUFFER_BYTES);
      case SNAPPY -> new SnappyOutputStream(sink);
      case LZ4 -> new LZ4FrameOutputStream(sink, LZ4FrameOutputStream.BLOCKSIZE.SIZE_64KB);
      case ZSTD -> new ZstdOutputStreamNoFinalizer(sink, RecyclingBufferPool.INSTANCE);
    };
  }

  private static final class LevelledGzip extends GZIPOutputStream {
    LevelledGzip(Sink sink, int level) throws IOException {
      super(sink, BUFFER_BYTES);
      def.setLevel(level);
    }
  }

  private static final class Sink extends ByteArrayOutputStream {
    Sink(int capacity) {
      super(capacity);
    }

    Region region() {
      return new Region(buf, 0, count);
    }
  }
}
