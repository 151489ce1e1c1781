package dev.quorumlog.store.journal;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import com.google.common.base.Strings;
import dev.quorumlog.store.directory.DurableFiles;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Gives each segment a journal, named after its first write, and keeps full ones until no start can
 * need them. One that is not sealed is used again: a sync of overwritten blocks needs no change to
 * the file system's own records.
 */
public final class JournalFiles {
  private static final Pattern NAME = Pattern.compile("(\\d{15})\\.wal");
  private static final int MAX_SPARES = 2;

  private final Path database;
  private final long maxKeptBytes;
  private final Deque<FullJournal> full = new ArrayDeque<>();
  private final Deque<Path> spares = new ArrayDeque<>();

  public JournalFiles(Path database, long segmentBytes) {
    this.database = database;
    maxKeptBytes = 2 * segmentBytes;
  }

  public static Path pathOf(Path database, long segment) {
    return database.resolve(Strings.padStart(Long.toString(segment), 15, '0') + ".wal");
  }

  /** The journals on disk, by segment. */
  public static NavigableMap<Long, Path> list(Path database) throws IOException {
    NavigableMap<Long, Path> journals = new TreeMap<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(database)) {
      for (Path file : files) {
        Matcher name = NAME.matcher(String.valueOf(file.getFileName()));
        if (name.matches()) {
          journals.put(Long.parseLong(name.group(1)), file);
        }
      }
    }
    return journals;
  }

  /** Makes the file for a segment. */
  public Path take(long segment) throws IOException {
    Path path = pathOf(database, segment);
    synchronized (this) {
      spares.removeIf(Files::notExists);
      if (!spares.isEmpty()) {
        Files.move(spares.removeFirst(), path, ATOMIC_MOVE);
      } else if (Files.notExists(path)) {
        Files.createFile(path);
      }
    }
    DurableFiles.syncParent(path);
    return path;
  }

  public synchronized void addFull(FullJournal journal) {
    full.add(journal);
  }

  /** Oldest first. */
  public synchronized List<FullJournal> full() {
    return List.copyOf(full);
  }

  /** Lets go of a full journal. If it was sealed, RocksDB has the same file under its own name. */
  public void release(FullJournal journal, boolean mayReuse) throws IOException {
    boolean isReusable =
        mayReuse && !journal.isToBeSealed() && journal.path().toFile().length() <= maxKeptBytes;
    synchronized (this) {
      full.remove(journal);
      if (isReusable && spares.size() < MAX_SPARES) {
        spares.add(journal.path());
        return;
      }
    }
    Files.deleteIfExists(journal.path());
  }
}
