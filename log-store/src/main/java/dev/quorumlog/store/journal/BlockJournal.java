package dev.quorumlog.store.journal;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Keys;
import dev.quorumlog.store.index.Mutation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;

/** What a journal of format 3 holds, found by searching it for stamps. */
public final class BlockJournal implements JournalContents {
  private static final int SCAN_BYTES = 256 << 10;

  /** An intact copy of a write's changes, and whether the other is intact too. */
  private record Found(long position, int sizeBytes, boolean isDoubled) {}

  private final Path path;
  private final NavigableMap<Long, Found> writes = new TreeMap<>();
  private long highestBegun = Stamp.NO_WRITE;

  /** Writes before {@code segment} are left over from the file's earlier use. */
  public BlockJournal(Path path, Stamp stamp, long segment) throws IOException {
    this.path = path;
    // Each piece overlaps the next, for a trailer that lies across their border.
    ByteBuffer piece =
        ByteBuffer.allocate(SCAN_BYTES + ChangeRecord.TRAILER_BYTES - ChangeRecord.ALIGNMENT_BYTES);
    try (FileChannel file = FileChannel.open(path)) {
      long sizeBytes = file.size();
      for (long base = 0; base < sizeBytes; ) {
        boolean isWhole = DirectIo.readFully(file, piece.clear(), base);
        int lastAt = piece.flip().limit() - ChangeRecord.TRAILER_BYTES;
        for (int at = 0; at <= lastAt; at += ChangeRecord.ALIGNMENT_BYTES) {
          long write = stamp.decode(piece, at);
          if (write >= segment) {
            found(
                file,
                write,
                base + at + ChangeRecord.TRAILER_BYTES,
                ChangeRecord.sizeBytes(piece, at));
          }
        }
        // A block that the disk cannot read costs only itself.
        base += isWhole ? SCAN_BYTES : DirectIo.roundUp(piece.limit() + 1L);
      }
    }
  }

  private void found(FileChannel file, long write, long end, long sizeBytes) throws IOException {
    highestBegun = Math.max(highestBegun, write);
    if (sizeBytes <= Math.min(end, Integer.MAX_VALUE)
        && ChangeRecord.read(file, end - sizeBytes, (int) sizeBytes) != null) {
      writes.put(write, new Found(end - sizeBytes, (int) sizeBytes, writes.containsKey(write)));
    }
  }

  @Override
  public long highestBegun() {
    return highestBegun;
  }

  @Override
  public long reach(long held) {
    long last = held;
    while (writes.containsKey(last + 1)) {
      last++;
    }
    return last;
  }

  /** With both copies of its changes, a write may have been synced whatever its payloads show. */
  @Override
  public boolean isTorn(long write) throws IOException {
    Found found = writes.get(write);
    if (found == null || found.isDoubled()) {
      return false;
    }
    try (FileChannel file = FileChannel.open(path)) {
      for (Mutation mutation : mutations(file, found)) {
        Head head = mutation.head();
        if (head != null && head.place().isKnown() && readPayload(file, head) == null) {
          return true;
        }
      }
      return false;
    }
  }

  @Override
  public void replay(long afterWrite, long throughWrite, Replay replay)
      throws IOException, RocksDBException {
    try (FileChannel file = FileChannel.open(path, READ, WRITE)) {
      // Its last write may be whole only in the page cache, and is about to be relied on.
      file.force(false);
      for (Found found : writes.subMap(afterWrite, false, throughWrite, true).values()) {
        for (Mutation mutation : mutations(file, found)) {
          replay.add(mutation);
          Head head = mutation.head();
          if (head != null && head.place().isKnown() && !head.place().isSealed()) {
            byte[] payload = readPayload(file, head);
            if (payload != null) {
              byte[] key = head.payloadKey(Keys.numberOf(mutation.key())).encode();
              replay.add(new Mutation(Mutation.PUT_PAYLOAD, key, payload));
            }
          }
        }
        replay.endWrite();
      }
    }
  }

  /** The payloads that stay in the file, as far as their writes can be read. */
  public List<SealedPayload> sealedPayloads(long throughWrite) throws IOException {
    List<SealedPayload> payloads = new ArrayList<>();
    try (FileChannel file = FileChannel.open(path)) {
      for (Found found : writes.headMap(throughWrite, true).values()) {
        for (Mutation mutation : mutations(file, found)) {
          Head head = mutation.head();
          if (head != null && head.place().isSealed()) {
            payloads.add(SealedPayload.of(Keys.numberOf(mutation.key()), head));
          }
        }
      }
    }
    return payloads;
  }

  /** A payload from its place in a journal, sealed or not; null if it is damaged. */
  public static byte @Nullable [] readPayload(FileChannel file, Head head) throws IOException {
    byte[] payload = new byte[head.payloadBytes()];
    // The JDK keeps a native buffer for each thread, as large as its largest read.
    for (int done = 0; done < payload.length; done += SCAN_BYTES) {
      ByteBuffer piece =
          ByteBuffer.wrap(payload, done, Math.min(SCAN_BYTES, payload.length - done));
      if (!DirectIo.readFully(file, piece, head.place().position() + done)) {
        return null;
      }
    }
    return head.place().matches(payload) ? payload : null;
  }

  private List<Mutation> mutations(FileChannel file, Found found) throws IOException {
    List<Mutation> mutations = ChangeRecord.read(file, found.position(), found.sizeBytes());
    if (mutations == null) {
      throw new IOException(
          path + " has changed at byte " + found.position() + " since it was checked");
    }
    return mutations;
  }
}
