package dev.quorumlog.records;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdOutputStreamNoFinalizer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.zip.GZIPOutputStream;
import net.jpountz.lz4.LZ4FrameOutputStream;
import org.xerial.snappy.SnappyOutputStream;

/** Compresses a batch's records in the framing that every Kafka client reads. */
final class Deflation {
  private static final int BUFFER_BYTES = 8 * 1024;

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

  private static OutputStream open(Compression compression, Sink sink) throws IOException {
    return switch (compression) {
      case NONE -> sink;
      case GZIP -> new GZIPOutputStream(sink, BUFFER_BYTES);
      case SNAPPY -> new SnappyOutputStream(sink);
      case LZ4 -> new LZ4FrameOutputStream(sink, LZ4FrameOutputStream.BLOCKSIZE.SIZE_64KB);
      case ZSTD -> new ZstdOutputStreamNoFinalizer(sink, RecyclingBufferPool.INSTANCE);
    };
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
