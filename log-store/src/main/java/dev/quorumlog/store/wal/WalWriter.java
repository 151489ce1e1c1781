package dev.quorumlog.store.wal;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Mutation;
import dev.quorumlog.store.index.PayloadKey;
import dev.quorumlog.store.index.Place;
import dev.quorumlog.store.journal.JournalChannel;
import dev.quorumlog.store.journal.JournalWriter;
import dev.quorumlog.store.journal.Stamp;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Appends writes to a WAL, through one buffer that is a {@link Fragment} in the making. */
public final class WalWriter implements JournalWriter {
  private final JournalChannel file;
  private final Stamp stamp;
  private final ByteBuffer buffer;
  private final CRC32C checksum = new CRC32C();
  private byte[] stampOfWrite = {};

  public WalWriter(JournalChannel file, Stamp stamp, long segmentBytes) {
    this.file = file;
    this.stamp = stamp;
    buffer = DirectIo.allocate((int) Math.min(Fragment.MAX_BYTES, segmentBytes / 4));
  }

  @Override
  public void begin(long write) {
    stampOfWrite = stamp.encode(write);
    checksum.reset();
    buffer.clear().position(Fragment.HEADER_BYTES);
  }

  @Override
  public void add(Mutation mutation) {
    add(mutation.kind(), mutation.key(), UnsafeByteOperations.unsafeWrap(mutation.value()));
  }

  @Override
  public Place addPayload(PayloadKey key, ByteString payload) {
    add(Mutation.PUT_PAYLOAD, key.encode(), payload);
    return Place.NONE;
  }

  /** One checksum covers the whole write, so a torn one is dropped whole. */
  @Override
  public void syncPayloadsFirst() {}

  @Override
  public void sync() {
    writeFragment(true);
    file.sync();
  }

  private void add(int kind, byte[] key, ByteString value) {
    if (buffer.remaining() < Mutation.HEADER_BYTES) {
      writeFragment(false);
    }
    buffer.put((byte) kind).putInt(key.length).putInt(value.size());
    addInPieces(UnsafeByteOperations.unsafeWrap(key));
    addInPieces(value);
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
    file.append(buffer, false);
    buffer.clear().position(Fragment.HEADER_BYTES);
  }
}
