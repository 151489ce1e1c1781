package dev.quorumlog.store.journal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.directory.DurableFiles;
import dev.quorumlog.store.index.PayloadKey;
import dev.quorumlog.store.index.Varints;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * As much of RocksDB's block-based table format, version 5, as turns a journal into a table. A
 * table is found from its footer, so RocksDB never looks at what lies between the blocks.
 */
public final class TableFormat {
  /** Ends a block of one key: that key's offset, and the count of offsets. */
  static final byte[] ONE_RESTART = {0, 0, 0, 0, 1, 0, 0, 0};

  /** The type of compression, which is none, and a checksum. */
  static final int TRAILER_BYTES = 1 + Integer.BYTES;

  private static final int HANDLES_BYTES = 40;
  private static final int FOOTER_BYTES = 1 + HANDLES_BYTES + Integer.BYTES + Long.BYTES;
  private static final byte CRC_32C = 1;
  private static final int VERSION = 5;
  private static final long MAGIC = 0x88e241b785f4cff7L;

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Pair(byte[] key, byte[] value) {}

  private TableFormat() {}

  /** RocksDB stores every checksum so, in tables and in its manifest. */
  public static int mask(CRC32C crc) {
    return Integer.rotateRight((int) crc.getValue(), 15) + 0xa282ead8;
  }

  /** Ends the file with an index of its payloads, and syncs it. */
  public static void seal(FullJournal journal) throws IOException {
    List<SealedPayload> payloads = requireNonNull(journal.payloads());
    long end = journal.endBytes();
    List<Pair> handles = new ArrayList<>();
    for (SealedPayload payload : payloads) {
      long at = payload.blockPosition();
      byte[] key = SealedPayload.key(journal.segment(), at, payload.slot(), payload.index());
      handles.add(new Pair(key, Varints.of(at, payload.blockBytes())));
      end = Math.max(end, at + payload.blockBytes() + TRAILER_BYTES);
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    // RocksDB reads a table's first and last key as it takes it, so those must be no damaged
    // payload.
    handles.add(0, addEmptyValue(out, end, SealedPayload.key(journal.segment(), -1, 0, 0)));
    handles.add(addEmptyValue(out, end, SealedPayload.key(journal.segment(), end, 0, 0)));
    long blockBytes = out.size();
    byte[] index = addBlock(out, end, handles);
    byte[] properties =
        addBlock(
            out,
            end,
            properties(journal.segment(), payloads, end + blockBytes, out.size() - blockBytes));
    byte[] meta = addBlock(out, end, List.of(pair("properties", properties)));
    ByteBuffer footer = ByteBuffer.allocate(FOOTER_BYTES).order(LITTLE_ENDIAN);
    footer.put(CRC_32C).put(meta).put(index).position(1 + HANDLES_BYTES);
    out.writeBytes(footer.putInt(VERSION).putLong(MAGIC).array());
    try (FileChannel file = FileChannel.open(journal.path(), WRITE)) {
      file.truncate(DurableFiles.writeFully(file, ByteBuffer.wrap(out.toByteArray()), end));
      file.force(false);
    }
  }

  /** The entries that a sealed table was made for, from its index; null if that is damaged. */
  public static @Nullable List<PayloadKey> readKeys(Path table) throws IOException {
    try (FileChannel file = FileChannel.open(table)) {
      ByteBuffer footer = ByteBuffer.allocate(FOOTER_BYTES);
      long footerAt = file.size() - FOOTER_BYTES;
      if (footerAt < 0 || !DirectIo.readFully(file, footer, footerAt)) {
        return null;
      }
      footer.position(1);
      long[] handles = {
        Varints.get(footer), Varints.get(footer), Varints.get(footer), Varints.get(footer)
      };
      long indexAt = handles[2];
      long indexBytes = handles[3];
      if (indexAt < 0 || indexBytes < ONE_RESTART.length || indexBytes > footerAt - indexAt) {
        return null;
      }
      ByteBuffer block = ByteBuffer.allocate((int) indexBytes + TRAILER_BYTES).order(LITTLE_ENDIAN);
      return DirectIo.readFully(file, block, indexAt) ? keysIn(block, (int) indexBytes) : null;
    } catch (NoSuchFileException | BufferUnderflowException e) {
      return null;
    }
  }

  private static @Nullable List<PayloadKey> keysIn(ByteBuffer block, int sizeBytes) {
    CRC32C crc = new CRC32C();
    crc.update(block.array(), 0, sizeBytes + 1);
    if (mask(crc) != block.getInt(sizeBytes + 1)) {
      return null;
    }
    List<PayloadKey> keys = new ArrayList<>();
    int count = block.getInt(sizeBytes - Integer.BYTES);
    for (block.rewind().order(ByteOrder.BIG_ENDIAN); keys.size() < count; ) {
      // Two lengths, which are always the same, come before that of the value.
      int valueBytes = (int) Varints.get(block.position(block.position() + 2));
      long segment = block.getLong();
      block.getLong();
      keys.add(new PayloadKey(segment, block.getLong(), block.getLong(), 0));
      block.position(block.position() + Long.BYTES + valueBytes);
    }
    return keys.subList(1, count - 1);
  }

  /**
   * In order of name. Without the two raw sizes, RocksDB divides by zero. Without a session and a
   * file number, its cache can take one table's blocks for another's.
   */
  private static List<Pair> properties(
      long segment, List<SealedPayload> payloads, long dataBytes, long indexBytes) {
    long count = payloads.size() + 2L;
    long valueBytes = payloads.stream().mapToLong(SealedPayload::sizeBytes).sum();
    return List.of(
        pair("block.based.table.index.type", new byte[Integer.BYTES]),
        pair("column.family.id", Varints.of(Integer.MAX_VALUE)),
        pair("comparator", "leveldb.BytewiseComparator".getBytes(UTF_8)),
        pair("compression", "NoCompression".getBytes(UTF_8)),
        pair("creating.session.identity", "QUORUMLOGSEALEDTABLE".getBytes(UTF_8)),
        pair("data.size", Varints.of(dataBytes)),
        pair("external_sst_file.global_seqno", new byte[Long.BYTES]),
        pair("external_sst_file.version", new byte[] {2, 0, 0, 0}),
        pair("index.size", Varints.of(indexBytes)),
        pair("num.data.blocks", Varints.of(count)),
        pair("num.entries", Varints.of(count)),
        pair("original.file.number", Varints.of(segment)),
        pair("raw.key.size", Varints.of(count * SealedPayload.KEY_BYTES)),
        pair("raw.value.size", Varints.of(valueBytes)));
  }

  private static Pair addEmptyValue(ByteArrayOutputStream out, long base, byte[] key) {
    return new Pair(key, addBlock(out, base, List.of(new Pair(key, new byte[0]))));
  }

  private static Pair pair(String name, byte[] value) {
    return new Pair(("rocksdb." + name).getBytes(UTF_8), value);
  }

  /** Adds a block to bytes that go to the file at {@code base}, and returns its handle. */
  private static byte[] addBlock(ByteArrayOutputStream out, long base, List<Pair> pairs) {
    ByteArrayOutputStream block = new ByteArrayOutputStream();
    ByteBuffer restarts =
        ByteBuffer.allocate((pairs.size() + 1) * Integer.BYTES).order(LITTLE_ENDIAN);
    for (Pair pair : pairs) {
      restarts.putInt(block.size());
      block.writeBytes(Varints.of(0, pair.key().length, pair.value().length));
      block.writeBytes(pair.key());
      block.writeBytes(pair.value());
    }
    block.writeBytes(restarts.putInt(pairs.size()).array());
    byte[] handle = Varints.of(base + out.size(), block.size());
    block.write(0);
    byte[] bytes = block.toByteArray();
    CRC32C crc = new CRC32C();
    crc.update(bytes);
    out.writeBytes(bytes);
    out.writeBytes(Ints.toByteArray(Integer.reverseBytes(mask(crc))));
    return handle;
  }
}
