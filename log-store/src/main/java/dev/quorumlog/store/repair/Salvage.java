package dev.quorumlog.store.repair;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Longs;
import dev.quorumlog.store.IndexLoss;
import dev.quorumlog.store.directory.DurableFiles;
import dev.quorumlog.store.index.Cursor;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Keys;
import dev.quorumlog.store.index.Table;
import dev.quorumlog.store.index.Tuning;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.rocksdb.EnvOptions;
import org.rocksdb.IngestExternalFileOptions;
import org.rocksdb.Options;
import org.rocksdb.RocksDBException;
import org.rocksdb.SstFileWriter;

/**
 * The last resort, when a part of the index is damaged in both its copies: writes all that can be
 * read as one table, with an {@link IndexLoss} that names the slots which the damage hit, and swaps
 * that in for the index. A crash at any step leaves the old index, or a swap to finish.
 */
final class Salvage {
  private static final String READY = "SALVAGED";
  private static final long LAST_NUMBER = 1L << 62;

  private interface Sink {
    void accept(byte[] key, byte[] value) throws RocksDBException;
  }

  /** The numbers whose keys of some kind could not all be read, and the last key before that. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Gap(long first, long last, byte @Nullable [] keyBefore) {}

  private final Database tables;
  private final SstFileWriter out;
  private final List<IndexLoss.Part> lost = new ArrayList<>();

  private Salvage(Database tables, SstFileWriter out) {
    this.tables = tables;
    this.out = out;
  }

  /** Throws damage, and changes nothing, if the last write's number or slot 0 cannot be read. */
  static void export(Path database, Tuning tuning) throws RocksDBException, IOException {
    Path draft = database.resolve(READY + DurableFiles.DRAFT_SUFFIX);
    try (Database tables = Database.openReadOnly(database, tuning);
        EnvOptions environment = new EnvOptions();
        Options options = new Options();
        SstFileWriter out = new SstFileWriter(environment, options)) {
      out.open(draft.toString());
      new Salvage(tables, out).copyAll();
      out.finish();
      DurableFiles.syncParent(Files.move(draft, database.resolve(READY), ATOMIC_MOVE));
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  /** Swaps in what was exported, if anything. */
  static void finish(Path database, Tuning tuning, Mirror mirror)
      throws RocksDBException, IOException {
    Path ready = database.resolve(READY);
    if (Files.notExists(ready)) {
      return;
    }
    Recovery.noteLoss(database, "a part of the index is damaged in both its copies");
    mirror.discard();
    List<Table> old;
    boolean withSealed;
    try (Database tables = Database.openReadOnly(database, tuning)) {
      old = tables.tables().stream().filter(table -> table.kind() == Table.Kind.INDEX).toList();
      withSealed = tables.sealed() != null;
    }
    Manifest.dropTables(Manifest.current(database), old);
    try (Database open = Database.open(database, tuning, false, withSealed);
        IngestExternalFileOptions options = new IngestExternalFileOptions()) {
      open.rocks().ingestExternalFile(open.index(), List.of(ready.toString()), options);
    }
    Files.delete(ready);
    DurableFiles.syncParent(ready);
  }

  /** In the order of their keys. A lost cut or count of garbage costs only space. */
  private void copyAll() throws RocksDBException {
    long lastWrite = tables.lastFlushedWrite();
    NavigableMap<byte[], byte[]> catalog = new TreeMap<>(Arrays::compareUnsigned);
    try (Cursor cursor = Cursor.overRows(tables, 0)) {
      for (boolean found = cursor.first(); found; found = cursor.next()) {
        catalog.put(cursor.key(), cursor.value());
      }
    }
    read(Keys.CUT, 0, out::put);
    read(Keys.GARBAGE, 0, out::put);
    copyHeadsAndCounts();
    out.put(Keys.lastWrite(), Longs.toByteArray(lastWrite));
    for (Gap gap : read(Keys.ROW, 1, (key, value) -> {})) {
      lost.add(new IndexLoss.Part(gap.first(), gap.last(), IndexLoss.EVERYTHING));
    }
    byte[] parts = new IndexLoss(lost).encode().toByteArray();
    catalog.merge(
        Keys.row(0, IndexLoss.ROW), parts, (earlier, later) -> Bytes.concat(earlier, later));
    for (Map.Entry<byte[], byte[]> row : catalog.entrySet()) {
      out.put(row.getKey(), row.getValue());
    }
    read(Keys.ROW, 1, out::put);
  }

  private void copyHeadsAndCounts() throws RocksDBException {
    NavigableMap<Long, Long> liveBytes = new TreeMap<>();
    Sink counting =
        (key, value) -> {
          out.put(key, value);
          Head head = Head.decode(Keys.indexOf(key), value);
          if (head.place().isSealed()) {
            liveBytes.merge(head.segment(), (long) head.payloadBytes(), Long::sum);
          }
        };
    for (Gap gap : read(Keys.HEAD, 0, counting)) {
      byte[] before = gap.keyBefore();
      long firstIndex = before == null ? 1 : Keys.indexOf(before) + 1;
      lost.add(new IndexLoss.Part(gap.first(), gap.first(), firstIndex));
      lost.add(new IndexLoss.Part(gap.first() + 1, gap.last(), 1));
    }
    for (Map.Entry<Long, Long> count : liveBytes.entrySet()) {
      out.put(Keys.of(Keys.LIVE, count.getKey()), Longs.toByteArray(count.getValue()));
    }
  }

  /** Gives every readable key of a kind, and after damage goes on at the next readable number. */
  private List<Gap> read(byte kind, long first, Sink sink) throws RocksDBException {
    List<Gap> gaps = new ArrayList<>();
    for (long from = first; from < LAST_NUMBER; ) {
      byte[] last = null;
      try (Cursor cursor = Cursor.overKind(tables, kind, from)) {
        for (boolean found = cursor.first(); found; found = cursor.next()) {
          last = cursor.key();
          sink.accept(last, cursor.value());
        }
        break;
      } catch (RocksDBException e) {
        if (!Database.isDamage(e)) {
          throw e;
        }
        long hit = last == null ? from : Keys.numberOf(last);
        from = firstReadableAfter(kind, hit);
        gaps.add(new Gap(hit, from - 1, last));
      }
    }
    return gaps;
  }

  private long firstReadableAfter(byte kind, long hit) throws RocksDBException {
    long low = hit;
    long high = hit + 1;
    while (high < LAST_NUMBER && !isReadable(kind, high)) {
      low = high;
      high = Math.min(LAST_NUMBER, hit + 2 * (high - hit));
    }
    while (high - low > 1) {
      long middle = (low + high) >>> 1;
      if (isReadable(kind, middle)) {
        high = middle;
      } else {
        low = middle;
      }
    }
    return high;
  }

  private boolean isReadable(byte kind, long number) throws RocksDBException {
    try (Cursor cursor = Cursor.overKind(tables, kind, number)) {
      cursor.first();
      return true;
    } catch (RocksDBException e) {
      if (!Database.isDamage(e)) {
        throw e;
      }
      return false;
    }
  }
}
