package dev.quorumlog.store.payload;

import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Table;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds payloads in a flushed table that RocksDB cannot read. Each lies there as it was written,
 * and its head has its start and its checksum, so a bad byte costs only the payload that it is in.
 */
final class TableSearch {
  private static final int STEP_BYTES = 64 << 10;

  private final Database database;
  private @Nullable List<Table> tables;

  /** A log's payloads lie in order, so the next one is just after this. */
  private long lastFoundAt;

  TableSearch(Database database) {
    this.database = database;
  }

  List<String> tablesOf(Head head) {
    if (tables == null) {
      tables = database.tables();
    }
    return tables.stream()
        .filter(table -> table.kind() == Table.Kind.FLUSHED)
        .filter(
            table ->
                table.firstSegment() <= head.segment() && head.segment() <= table.lastSegment())
        .map(Table::name)
        .toList();
  }

  /** Null if it is damaged itself, or was stored under format 2 and so has no checksum. */
  byte @Nullable [] find(Head head) throws IOException {
    for (String name : head.place().isKnown() ? tablesOf(head) : List.<String>of()) {
      try (FileChannel file = FileChannel.open(database.path().resolve(name))) {
        long from = Math.min(lastFoundAt, file.size());
        byte[] payload = find(file, head, from, file.size());
        payload = payload == null ? find(file, head, 0, from) : payload;
        if (payload != null) {
          return payload;
        }
      } catch (NoSuchFileException e) {
        return null;
      }
    }
    return null;
  }

  private byte @Nullable [] find(FileChannel file, Head head, long from, long until)
      throws IOException {
    byte[] start = head.entry().payload().toByteArray();
    int size = head.payloadBytes();
    ByteBuffer window = ByteBuffer.allocate(STEP_BYTES + size);
    byte[] bytes = window.array();
    for (long base = from; base < until; ) {
      // What was read before the file's end, or before a bad sector, is still searched.
      boolean isWhole = DirectIo.readFully(file, window.clear(), base);
      for (int at = 0; at + size <= window.position(); at++) {
        if (bytes[at] == start[0]
            && Arrays.equals(bytes, at, at + start.length, start, 0, start.length)) {
          byte[] payload = Arrays.copyOfRange(bytes, at, at + size);
          if (head.place().matches(payload)) {
            lastFoundAt = base + at;
            return payload;
          }
        }
      }
      base = isWhole ? base + STEP_BYTES : DirectIo.roundUp(base + window.position() + 1);
    }
    return null;
  }
}
