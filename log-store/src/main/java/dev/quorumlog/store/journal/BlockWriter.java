package dev.quorumlog.store.journal;

import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Mutation;
import dev.quorumlog.store.index.PayloadKey;
import dev.quorumlog.store.index.Place;
import dev.quorumlog.store.index.Varints;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * Writes a journal of format 3: each large payload as a block of a table, then the changes twice.
 */
public final class BlockWriter implements JournalWriter {
  private static final int MAX_BUFFER_BYTES = 1 << 20;
  private static final byte[] PADDING = new byte[DirectIo.BLOCK_BYTES];

  private final JournalChannel file;
  private final Stamp stamp;
  private final ByteBuffer buffer;
  private final CRC32C ofPayload = new CRC32C();
  private final CRC32C ofBlock = new CRC32C();
  private ByteArrayDataOutput changes = ByteStreams.newDataOutput();
  private long write;

  public BlockWriter(JournalChannel file, Stamp stamp, long segmentBytes) {
    this.file = file;
    this.stamp = stamp;
    buffer = DirectIo.allocate((int) Math.min(MAX_BUFFER_BYTES, segmentBytes / 4));
  }

  @Override
  public void begin(long number) {
    write = number;
    changes = ByteStreams.newDataOutput(DirectIo.BLOCK_BYTES);
    buffer.clear();
  }

  @Override
  public void add(Mutation mutation) {
    mutation.writeTo(changes);
  }

  @Override
  public Place addPayload(PayloadKey key, ByteString payload) {
    boolean isSealed = payload.size() >= SealedPayload.MIN_BYTES;
    if (isSealed) {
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
      put(Ints.toByteArray(Integer.reverseBytes(TableFormat.mask(ofBlock))), Integer.BYTES);
    }
    return new Place(position, (int) ofPayload.getValue(), isSealed);
  }

  @Override
  public void sync() {
    byte[] record = ChangeRecord.encode(changes.toByteArray(), stamp, write);
    for (int copy = 0; copy < 2; copy++) {
      long end = position() + record.length;
      put(PADDING, (int) (DirectIo.roundUp(end) - end));
      put(record, record.length);
    }
    drain();
    file.sync();
  }

  private long position() {
    return file.position() + buffer.position();
  }

  private void putInBlock(byte[] bytes) {
    ofBlock.update(bytes);
    put(bytes, bytes.length);
  }

  private void put(byte[] bytes, int length) {
    for (int done = 0; done < length; ) {
      makeRoom();
      int count = Math.min(length - done, buffer.remaining());
      buffer.put(bytes, done, count);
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
    file.append(buffer.flip(), file.keepsAny());
    buffer.clear();
  }
}
