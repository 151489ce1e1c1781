package dev.quorumlog.store.payload;

import static java.util.Objects.requireNonNull;

import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Table;
import dev.quorumlog.store.journal.FullJournal;
import dev.quorumlog.store.journal.JournalFiles;
import dev.quorumlog.store.journal.TableFormat;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.rocksdb.IngestExternalFileOptions;
import org.rocksdb.RocksDBException;
import org.slf4j.LoggerFactory;

/**
 * Hands full journals to RocksDB, and knows which file has a segment's sealed payloads. Those are
 * read by position, so that damage to a table's own index costs no entry.
 */
public final class SealedTables {
  private static final String LINK_SUFFIX = ".sealed";

  /** Opens a file for reading. */
  public interface Opener {
    FileChannel open(Path file) throws IOException;
  }

  private final Database database;
  private final Map<Long, String> names = new ConcurrentHashMap<>();

  public SealedTables(Database database) {
    this.database = database;
    readNames();
  }

  /** Whether RocksDB has this segment's journal. */
  public boolean has(long segment) {
    return names.containsKey(segment);
  }

  /** Opens the journal or its table; null if there is neither. */
  public @Nullable FileChannel open(long segment, Opener opener) throws IOException {
    // Twice, since the journal's own name goes once the table's is known.
    for (int attempt = 0; attempt < 2; attempt++) {
      String name = names.get(segment);
      try {
        return opener.open(
            name == null
                ? JournalFiles.pathOf(database.path(), segment)
                : database.path().resolve(name));
      } catch (NoSuchFileException e) {
        LoggerFactory.getLogger(SealedTables.class).debug("Segment {} has no file", segment, e);
      }
    }
    return null;
  }

  /**
   * Seals journals and has RocksDB take them, with no copy. Each keeps its own name too, since a
   * manifest that is rolled back would forget the table and delete it.
   */
  public void ingest(List<FullJournal> journals) throws IOException, RocksDBException {
    List<String> links = new ArrayList<>();
    try (IngestExternalFileOptions options =
        new IngestExternalFileOptions().setMoveFiles(true).setSnapshotConsistency(false)) {
      for (FullJournal journal : journals) {
        // With its file gone, its entries read as damaged.
        if (journal.isToBeSealed() && !has(journal.segment()) && Files.exists(journal.path())) {
          TableFormat.seal(journal);
          Path link = Path.of(journal.path() + LINK_SUFFIX);
          Files.deleteIfExists(link);
          links.add(Files.createLink(link, journal.path()).toString());
        }
      }
      if (!links.isEmpty()) {
        database.rocks().ingestExternalFile(requireNonNull(database.sealed()), links, options);
        readNames();
      }
    } finally {
      for (String link : links) {
        Files.deleteIfExists(Path.of(link));
      }
    }
  }

  /** Removes the extra names that a crash during {@link #ingest} has left. */
  public void deleteLeftovers() throws IOException {
    try (DirectoryStream<Path> links =
        Files.newDirectoryStream(database.path(), "*" + LINK_SUFFIX)) {
      for (Path link : links) {
        Files.delete(link);
      }
    }
  }

  /** The segment's table has been deleted. */
  public void forget(long segment) {
    names.remove(segment);
  }

  private void readNames() {
    for (Table table : database.tables()) {
      if (table.kind() == Table.Kind.SEALED) {
        names.put(table.firstSegment(), table.name());
      }
    }
  }
}
