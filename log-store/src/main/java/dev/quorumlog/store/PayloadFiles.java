package dev.quorumlog.store;

import dev.quorumlog.raft.Entry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.rocksdb.CompactionOptions;
import org.rocksdb.CompressionType;
import org.rocksdb.EnvOptions;
import org.rocksdb.IngestExternalFileOptions;
import org.rocksdb.Options;
import org.rocksdb.RocksDBException;
import org.rocksdb.SstFileWriter;

/**
 * Deletes, thins and joins payload files. A payload that stays keeps its key, so neither readers
 * nor the writer take part. A payload goes only if the index shows that no entry has it.
 */
final class PayloadFiles {
  private static final String DELETIONS = "deletions" + DurableFiles.DRAFT_SUFFIX;

  private final Reader reader;
  private final Database database;
  private final Tuning tuning;

  PayloadFiles(Reader reader, Tuning tuning) {
    this.reader = reader;
    this.database = reader.database();
    this.tuning = tuning;
  }

  /** Deletes the span's files if no entry needs them, which takes no free space. */
  boolean deleteIfUnused(Span span) throws RocksDBException {
    if (isUsed(span)) {
      return false;
    }
    List<byte[]> range =
        List.of(
            PayloadKey.startOf(span.firstSegment()), PayloadKey.startOf(span.lastSegment() + 1));
    database.rocks().deleteFilesInRanges(database.payloads(), range, false);
    return true;
  }

  /** Leaps over each slot's deleted entries, so it reads about one block a slot. */
  private boolean isUsed(Span span) throws RocksDBException {
    try (Cursor cursor = Cursor.overPayloads(database, span.firstSegment(), span.lastSegment())) {
      boolean found = cursor.first();
      while (found) {
        PayloadKey key = PayloadKey.decode(cursor.key());
        List<Entry> next = reader.heads(key.slot(), key.index(), Long.MAX_VALUE, 1);
        long nextIndex = next.isEmpty() ? Long.MAX_VALUE : next.get(0).index();
        if (nextIndex > key.index()) {
          found = cursor.seek(new PayloadKey(key.segment(), key.slot(), nextIndex, 0).encode());
        } else if (reader.isCurrent(key)) {
          return true;
        } else {
          found = cursor.next();
        }
      }
      return false;
    }
  }

  /**
   * Has RocksDB rewrite the span without its garbage, by giving it a file of deletions. Written as
   * usual, they would be flushed with the newest segment, and all files between would be merged.
   */
  void thin(Span span) throws RocksDBException, IOException {
    Path deletions = database.path().resolve(DELETIONS);
    // A crash may have left it as a second name of a live file, which must not be overwritten.
    Files.deleteIfExists(deletions);
    try (IngestExternalFileOptions options = new IngestExternalFileOptions().setMoveFiles(true)) {
      if (writeDeletions(span, deletions)) {
        database
            .rocks()
            .ingestExternalFile(database.payloads(), List.of(deletions.toString()), options);
      }
    } finally {
      Files.deleteIfExists(deletions);
    }
  }

  private boolean writeDeletions(Span span, Path file) throws RocksDBException {
    try (EnvOptions environment = new EnvOptions();
        Options options = new Options(tuning.database(), tuning.payloads());
        SstFileWriter out = new SstFileWriter(environment, options);
        Cursor cursor = Cursor.overPayloads(database, span.firstSegment(), span.lastSegment())) {
      out.open(file.toString());
      boolean any = false;
      for (boolean found = cursor.first(); found; found = cursor.next()) {
        byte[] key = cursor.key();
        if (!reader.isCurrent(PayloadKey.decode(key))) {
          out.delete(key);
          any = true;
        }
      }
      if (any) {
        out.finish();
      }
      return any;
    }
  }

  /** Rewrites the span's files as one. */
  void join(Span span) throws RocksDBException {
    try (CompactionOptions options =
        new CompactionOptions().setCompression(CompressionType.NO_COMPRESSION)) {
      database
          .rocks()
          .compactFiles(options, database.payloads(), span.files(), Tuning.PAYLOAD_LEVEL, 0, null);
    }
  }
}
