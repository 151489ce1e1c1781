package dev.quorumlog.store.journal;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Mutation;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * A write's changes to the index, as a journal holds them more than once. It ends at a multiple of
 * eight bytes, where a search for its stamp finds it whatever has become of its neighbours.
 *
 * <pre>
 * changes       {@link Mutation}s, whose heads give each payload's place and checksum
 * stamp (24)    see {@link Stamp}
 * length (4)    of the changes
 * checksum (4)  of all the above
 * </pre>
 */
final class ChangeRecord {
  static final int TRAILER_BYTES = Stamp.BYTES + 2 * Integer.BYTES;
  static final int ALIGNMENT_BYTES = Long.BYTES;

  private static final int USUAL_BYTES = 256 << 10;

  private ByteBuffer bytes = ByteBuffer.allocate(USUAL_BYTES);

  void clear() {
    bytes = bytes.capacity() > USUAL_BYTES ? ByteBuffer.allocate(USUAL_BYTES) : bytes.clear();
  }

  void add(Mutation mutation) {
    int neededBytes = mutation.encodedBytes() + TRAILER_BYTES;
    if (bytes.remaining() < neededBytes) {
      bytes = ByteBuffer.allocate(2 * bytes.position() + neededBytes).put(bytes.flip());
    }
    mutation.writeTo(bytes);
  }

  /** The whole record, which holds until the next call of {@link #clear}. */
  ByteString finish(Stamp stamp, long write) {
    int changesBytes = bytes.position();
    bytes.put(stamp.encode(write)).putInt(changesBytes);
    bytes.putInt(checksum(bytes.array(), bytes.position()));
    return UnsafeByteOperations.unsafeWrap(bytes.array(), 0, bytes.position());
  }

  /** The size of the record whose trailer is at this position of a buffer; it may be unsound. */
  static long sizeBytes(ByteBuffer bytes, int trailerAt) {
    return Integer.toUnsignedLong(bytes.getInt(trailerAt + Stamp.BYTES)) + TRAILER_BYTES;
  }

  /** The mutations of the record that lies there; null if it is damaged. */
  static @Nullable List<Mutation> read(FileChannel file, long position, int sizeBytes)
      throws IOException {
    ByteBuffer record = ByteBuffer.allocate(sizeBytes);
    if (!DirectIo.readFully(file, record, position)
        || record.getInt(sizeBytes - Integer.BYTES)
            != checksum(record.array(), sizeBytes - Integer.BYTES)) {
      return null;
    }
    DataInputStream in =
        new DataInputStream(new ByteArrayInputStream(record.array(), 0, sizeBytes - TRAILER_BYTES));
    List<Mutation> mutations = new ArrayList<>();
    for (int kind = in.read(); kind >= 0; kind = in.read()) {
      mutations.add(Mutation.read(kind, in));
    }
    return mutations;
  }

  private static int checksum(byte[] record, int length) {
    CRC32C crc = new CRC32C();
    crc.update(record, 0, length);
    return (int) crc.getValue();
  }
}
