package dev.quorumlog.store.repair;

import com.google.common.collect.ImmutableList;
import com.google.common.hash.Hashing;
import com.google.common.io.ByteArrayDataInput;
import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the {@link Mirror} holds: the index as it was at one moment.
 *
 * @param lastWrite it has every write through this one
 * @param manifest the start of the manifest, as far as it had been written
 * @param payloadTables the other tables that this manifest lists, which have no copy
 */
record Checkpoint(
    long lastWrite,
    Checkpoint.Copy manifest,
    List<Checkpoint.Copy> tables,
    List<String> payloadTables) {
  /** A file, or the start of one, that the mirror has a copy of. */
  record Copy(String name, long sizeBytes, int checksum) {}

  /** Null if the bytes are damaged. */
  static @Nullable Checkpoint decode(byte[] bytes) {
    int bodyBytes = bytes.length - Integer.BYTES;
    if (bodyBytes <= 0 || ByteBuffer.wrap(bytes).getInt(bodyBytes) != checksum(bytes, bodyBytes)) {
      return null;
    }
    ByteArrayDataInput in = ByteStreams.newDataInput(bytes);
    long lastWrite = in.readLong();
    List<Copy> copies = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      copies.add(new Copy(in.readUTF(), in.readLong(), in.readInt()));
    }
    List<String> payloadTables = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      payloadTables.add(in.readUTF());
    }
    return new Checkpoint(
        lastWrite, copies.get(0), copies.subList(1, copies.size()), payloadTables);
  }

  byte[] encode() {
    ByteArrayDataOutput out = ByteStreams.newDataOutput();
    out.writeLong(lastWrite);
    out.writeInt(copies().size());
    for (Copy copy : copies()) {
      out.writeUTF(copy.name());
      out.writeLong(copy.sizeBytes());
      out.writeInt(copy.checksum());
    }
    out.writeInt(payloadTables.size());
    payloadTables.forEach(out::writeUTF);
    byte[] body = out.toByteArray();
    out.writeInt(checksum(body, body.length));
    return out.toByteArray();
  }

  /** The manifest, and then the tables. */
  List<Copy> copies() {
    return ImmutableList.<Copy>builder().add(manifest).addAll(tables).build();
  }

  private static int checksum(byte[] bytes, int length) {
    return Hashing.crc32c().hashBytes(bytes, 0, length).asInt();
  }
}
