package dev.quorumlog.store.payload;

import static java.nio.file.StandardOpenOption.READ;

import com.google.common.base.Ticker;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.journal.BlockJournal;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads sealed payloads by position, those that lie together with one call.
 *
 * <p>Once reads have had to wait for the disk, the rest go past the page cache. The kernel would
 * read ahead into other logs' payloads, and push out what tailing readers need.
 */
final class SealedReader implements AutoCloseable {
  /** As {@link SealedTables#open}. */
  interface Segments {
    @Nullable FileChannel open(long segment, SealedTables.Opener opener) throws IOException;
  }

  private static final int PIECE_BYTES = 512 << 10;

  /** Reading this much in vain is cheaper than another call to the disk. */
  private static final int DISK_GAP_BYTES = 32 << 10;

  /** The JDK cannot ask what is cached. Memory gives a byte a nanosecond, after at most this. */
  private static final long CACHED_NANOS = 50_000;

  /** A thread that loses its core makes one read look slow, so it takes several. */
  private static final int SLOW_READS = 3;

  private static final ThreadLocal<ByteBuffer> PIECE =
      ThreadLocal.withInitial(() -> DirectIo.allocate(PIECE_BYTES));

  private final Segments sealed;
  private final Ticker clock;
  private final DirectIo directIo;
  private @Nullable FileChannel file;
  private long segment = Head.INLINE;
  private boolean isFileDirect;
  private int slowReads;

  /** A bad sector takes seconds to fail, and would fail again in each piece that spans it. */
  private boolean hasFailed;

  private long pieceStart;
  private long pieceEnd;

  SealedReader(Segments sealed, DirectIo directIo, Ticker clock) {
    this.clock = clock;
    this.sealed = sealed;
    this.directIo = directIo;
  }

  /** Null if it is damaged or gone. {@code next} are the heads that will be asked for after it. */
  byte @Nullable [] read(Head head, List<Head> next) throws IOException {
    boolean isInPiece =
        segment == head.segment() && start(head) >= pieceStart && end(head) <= pieceEnd;
    if (isInPiece || fill(head, next)) {
      byte[] payload = new byte[head.payloadBytes()];
      PIECE.get().clear().get((int) (start(head) - pieceStart), payload);
      if (head.place().matches(payload)) {
        return payload;
      }
    }
    // By itself, so that a neighbour's bad block does not count against it.
    FileChannel cached = open(head.segment(), false);
    return cached == null ? null : BlockJournal.readPayload(cached, head);
  }

  /** Returns whether the piece now holds the payload. */
  private boolean fill(Head head, List<Head> next) throws IOException {
    boolean isCold = slowReads >= SLOW_READS;
    long from = isCold ? start(head) & -DirectIo.BLOCK_BYTES : start(head);
    long to = end(head);
    FileChannel source = to - from > PIECE_BYTES ? null : open(head.segment(), isCold);
    if (source == null) {
      return false;
    }
    long gapBytes = isCold ? DISK_GAP_BYTES : DirectIo.BLOCK_BYTES;
    for (Head later : hasFailed ? List.<Head>of() : next) {
      boolean isNear = start(later) >= to && start(later) - to <= gapBytes;
      if (!later.place().isSealed()
          || later.segment() != head.segment()
          || !isNear
          || end(later) - from > PIECE_BYTES) {
        break;
      }
      to = end(later);
    }
    int bytes = (int) ((isCold ? DirectIo.roundUp(to) : to) - from);
    ByteBuffer piece = PIECE.get().clear().limit(bytes);
    long began = clock.read();
    DirectIo.readFully(source, piece, from);
    slowReads += clock.read() - began > CACHED_NANOS + bytes ? 1 : 0;
    pieceStart = from;
    pieceEnd = from + piece.position();
    hasFailed |= pieceEnd < to;
    return end(head) <= pieceEnd;
  }

  private @Nullable FileChannel open(long wanted, boolean direct) throws IOException {
    if (segment != wanted || isFileDirect != direct) {
      close();
      file =
          sealed.open(wanted, path -> direct ? directIo.open(path, READ) : FileChannel.open(path));
      segment = wanted;
      isFileDirect = direct;
    }
    return file;
  }

  private static long start(Head head) {
    return head.place().position();
  }

  private static long end(Head head) {
    return start(head) + head.payloadBytes();
  }

  @Override
  public void close() throws IOException {
    FileChannel open = file;
    file = null;
    segment = Head.INLINE;
    pieceEnd = 0;
    if (open != null) {
      open.close();
    }
  }
}
