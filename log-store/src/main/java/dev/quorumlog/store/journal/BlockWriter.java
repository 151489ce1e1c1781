package dev.quorumlog.store.journal;

import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Mutation;
import dev.quorumlog.store.index.PayloadKey;
import dev.quorumlog.store.index.Place;
import dev.quorumlog.store.index.Varints;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * Writes a journal of format 3. A write is its payloads, each large one as a block of a table, and
 * then its {@link ChangeRecord} twice. It fills whole blocks of the disk, so a torn write cannot
 * harm the one before.
 *
 * <p>So that a lost block costs no change, a long record's copies share none. A short record, whose
 * write that would double, comes a third time at the start of the next write.
 */
public final class BlockWriter implements JournalWriter {
  private static final int MAX_BUFFER_BYTES = 1 << 20;
  private static final int MIN_RUN_BYTES = 64 << 10;
  private static final int SHORT_RECORD_BYTES = 768;
  private static final ByteString PADDING = ByteString.copyFrom(new byte[DirectIo.BLOCK_BYTES]);

  private final JournalChannel file;
  private final Stamp stamp;
  private final ByteBuffer buffer;
  private final CRC32C ofPayload = new CRC32C();
  private final CRC32C ofBlock = new CRC32C();
  private final ChangeRecord changes = new ChangeRecord();
  private ByteString toRepeat = ByteString.EMPTY;
  private long write;
  private boolean wantsCache;
  private boolean isBufferCached;
  private boolean hasPayloads;
  private boolean syncsPayloadsFirst;

  public BlockWriter(JournalChannel file, Stamp stamp, long segmentBytes) {
    this.file = file;
    this.stamp = stamp;
    buffer = DirectIo.allocate((int) Math.min(MAX_BUFFER_BYTES, segmentBytes / 4));
  }

  @Override
  public void begin(long number) {
    write = number;
    wantsCache = false;
    isBufferCached = false;
    hasPayloads = false;
    syncsPayloadsFirst = false;
    changes.clear();
    buffer.clear();
    if (file.position() > 0) {
      putRecord(toRepeat);
    }
  }

  @Override
  public void add(Mutation mutation) {
    changes.add(mutation);
  }

  @Override
  public void usePageCache(boolean isWorthwhile) {
    wantsCache = isWorthwhile;
  }

  @Override
  public Place addPayload(PayloadKey key, ByteString payload) {
    hasPayloads = true;
    boolean isSealed = payload.size() >= SealedPayload.MIN_BYTES;
    if (isSealed) {
      // A second call to the kernel pays only for a large run.
      if (isBufferCached && !wantsCache && buffer.position() >= MIN_RUN_BYTES) {
        padBlock();
        drain();
      }
      isBufferCached |= wantsCache;
      long blockPosition = position();
      ofBlock.reset();
      putInBlock(Varints.of(0, SealedPayload.KEY_BYTES, payload.size()));
      putInBlock(SealedPayload.key(key.segment(), blockPosition, key.slot(), key.index()));
      file.keep(new SealedPayload(key.slot(), key.index(), position(), payload.size()));
    }
    long position = position();
    ofPayload.reset();
    for (int done = 0; done < payload.size(); ) {
      int start = makeRoom();
      int count = Math.min(payload.size() - done, buffer.remaining());
      payload.substring(done, done + count).copyTo(buffer);
      ofPayload.update(buffer.slice(start, count));
      if (isSealed) {
        ofBlock.update(buffer.slice(start, count));
      }
      done += count;
    }
    if (isSealed) {
      putInBlock(TableFormat.ONE_RESTART);
      putInBlock(new byte[1]);
      put(Ints.toByteArray(Integer.reverseBytes(TableFormat.mask(ofBlock))));
    }
    return new Place(position, (int) ofPayload.getValue(), isSealed);
  }

  @Override
  public void syncPayloadsFirst() {
    syncsPayloadsFirst = true;
  }

  @Override
  public void sync() {
    if (syncsPayloadsFirst && hasPayloads) {
      padBlock();
      drain();
      file.force();
    }
    ByteString record = changes.finish(stamp, write);
    boolean isShort = record.size() <= SHORT_RECORD_BYTES;
    putRecord(record);
    if (!isShort) {
      padBlock();
    }
    putRecord(record);
    padBlock();
    drain();
    file.sync();
    toRepeat = isShort ? ByteString.copyFrom(record.asReadOnlyByteBuffer()) : ByteString.EMPTY;
  }

  private void putRecord(ByteString record) {
    put(
        PADDING.substring(
            0, Math.floorMod(-position() - record.size(), ChangeRecord.ALIGNMENT_BYTES)));
    put(record);
  }

  private void padBlock() {
    put(PADDING.substring(0, Math.floorMod(-position(), DirectIo.BLOCK_BYTES)));
  }

  private long position() {
    return file.position() + buffer.position();
  }

  private void putInBlock(byte[] bytes) {
    ofBlock.update(bytes);
    put(bytes);
  }

  private void put(byte[] bytes) {
    put(UnsafeByteOperations.unsafeWrap(bytes));
  }

  private void put(ByteString bytes) {
    for (int done = 0; done < bytes.size(); ) {
      makeRoom();
      int count = Math.min(bytes.size() - done, buffer.remaining());
      bytes.substring(done, done + count).copyTo(buffer);
      done += count;
    }
  }

  /** Returns the buffer's position, after which there is at least one free byte. */
  private int makeRoom() {
    if (!buffer.hasRemaining()) {
      drain();
    }
    return buffer.position();
  }

  private void drain() {
    file.append(buffer.flip(), isBufferCached);
    isBufferCached &= wantsCache;
    buffer.clear();
  }
}
