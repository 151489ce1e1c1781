package dev.quorumlog.store.journal;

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
 * One of the two copies of a write's changes to the index. A write in a journal is its payloads,
 * then padding and a copy, then padding and the other. Each copy ends with a block, so no block has
 * a part of both, either is found without the other, and a torn write cannot harm the one before.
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

  private ChangeRecord() {}

  static byte[] encode(byte[] changes, Stamp stamp, long write) {
    ByteBuffer out = ByteBuffer.allocate(changes.length + TRAILER_BYTES);
    out.put(changes).put(stamp.encode(write)).putInt(changes.length);
    return out.putInt(checksum(out.array())).array();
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
        || record.getInt(sizeBytes - Integer.BYTES) != checksum(record.array())) {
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

  private static int checksum(byte[] record) {
    CRC32C crc = new CRC32C();
    crc.update(record, 0, record.length - Integer.BYTES);
    return (int) crc.getValue();
  }
}
