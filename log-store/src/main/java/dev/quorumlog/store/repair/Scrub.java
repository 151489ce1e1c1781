package dev.quorumlog.store.repair;

import static java.nio.file.StandardOpenOption.READ;

import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.FileScrub;
import dev.quorumlog.store.LogScrub;
import dev.quorumlog.store.directory.DataDirectory;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.directory.DiskChecksums;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Index;
import dev.quorumlog.store.index.Place;
import dev.quorumlog.store.index.Table;
import dev.quorumlog.store.payload.PayloadReader;
import dev.quorumlog.store.payload.Payloads;
import dev.quorumlog.store.write.Writer;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks what the disk holds, a step at a time, on the caller's thread. */
public final class Scrub {
  private static final Logger LOG = LoggerFactory.getLogger(Scrub.class);

  /** Stands for the journal and the small files. It sorts before every table's name. */
  private static final String SMALL_FILES = ".";

  /** Bounds a step over tiny entries. */
  private static final int MAX_HEADS = 4096;

  private final DataDirectory directory;
  private final Payloads payloads;
  private final Index index;
  private final Database database;
  private final Writer writer;
  private final Mirror mirror;
  private final DirectIo directIo;
  private final DiskChecksums checksums;
  private final AtomicLong repairs;

  /** By name, the sizes of the files of the pass under way. */
  private NavigableMap<String, Long> files = new TreeMap<>();

  public Scrub(
      DataDirectory directory,
      Payloads payloads,
      Writer writer,
      Mirror mirror,
      DirectIo directIo,
      AtomicLong repairs) {
    this.directory = directory;
    this.payloads = payloads;
    this.index = payloads.index();
    this.database = index.database();
    this.writer = writer;
    this.mirror = mirror;
    this.directIo = directIo;
    this.checksums = new DiskChecksums(directIo);
    this.repairs = repairs;
  }

  /** Flushed payloads are only looked up here: {@link #fileAfter} reads their tables from disk. */
  public LogScrub log(long slot, long firstIndex, int maxBytes)
      throws RocksDBException, IOException {
    List<Head> heads = index.scan(slot, firstIndex, Long.MAX_VALUE, MAX_HEADS, maxBytes);
    List<DamagedEntry> damaged = new ArrayList<>();
    long bytes = 0;
    try (PayloadReader reader = payloads.newReader()) {
      for (Head head : heads) {
        boolean isIntact =
            head.place().isSealed() ? isOnDisk(head) : reader.read(slot, head) != null;
        if (!isIntact && index.isCurrent(slot, head)) {
          damaged.add(head.asDamaged());
        }
        bytes += Math.max(1, head.payloadBytes());
      }
    }
    long next = heads.isEmpty() ? Long.MAX_VALUE : heads.get(heads.size() - 1).index() + 1;
    boolean hasMore = !heads.isEmpty() && !index.heads(slot, next, Long.MAX_VALUE, 1).isEmpty();
    return new LogScrub(bytes, damaged, hasMore ? OptionalLong.of(next) : OptionalLong.empty());
  }

  private boolean isOnDisk(Head head) throws IOException {
    try (FileChannel file =
        payloads.sealed().open(head.segment(), path -> directIo.open(path, READ))) {
      Place place = head.place();
      return file != null
          && checksums.matches(file, place.position(), head.payloadBytes(), place.checksum());
    }
  }

  /** Throws damage if the first copy of the index has some. */
  public synchronized @Nullable FileScrub fileAfter(String previous)
      throws RocksDBException, IOException {
    if (previous.isEmpty() || files.isEmpty()) {
      files = listFiles();
    }
    Map.Entry<String, Long> next = files.higherEntry(previous);
    if (next == null) {
      return null;
    }
    String name = next.getKey();
    if (name.equals(SMALL_FILES) ? mendSmallFiles() : check(name)) {
      repairs.incrementAndGet();
    }
    long remainingBytes =
        files.tailMap(name, false).values().stream().mapToLong(Long::longValue).sum();
    return new FileScrub(name, next.getValue(), remainingBytes);
  }

  private NavigableMap<String, Long> listFiles() {
    NavigableMap<String, Long> sizes = new TreeMap<>();
    sizes.put(SMALL_FILES, (long) DirectIo.BLOCK_BYTES);
    for (Table table : database.tables()) {
      if (table.kind() == Table.Kind.FLUSHED) {
        sizes.put(table.name(), table.sizeBytes());
      }
    }
    Checkpoint checkpoint = mirror.checkpoint();
    if (checkpoint != null) {
      checkpoint.copies().forEach(copy -> sizes.put(copy.name(), 2 * copy.sizeBytes()));
    }
    return sizes;
  }

  /** What the open journal holds besides sealed payloads is in memory too, so a flush renews it. */
  private boolean mendSmallFiles() throws RocksDBException, IOException {
    writer.endSegment();
    boolean identity = directory.update(UnaryOperator.identity());
    boolean mark = writer.mendMark();
    boolean checkpoint = mirror.mend();
    return identity || mark || checkpoint;
  }

  /** Says whether the file was damaged, and has been or will be replaced. */
  private boolean check(String name) throws RocksDBException, IOException {
    if (mirror.has(name)) {
      return mirror.scrub(
          name, () -> name.endsWith(".sst") ? kindOf(name) != null : isCurrentManifest(name));
    }
    Path file = database.path().resolve(name);
    if (payloads.damagedTables().contains(name)
        || !name.endsWith(".sst")
        || Database.isIntact(file, directIo.isAvailable())
        || kindOf(name) != Table.Kind.FLUSHED) {
      return false;
    }
    LOG.warn("{} is damaged. What can be read of it is being written again.", file);
    return payloads.damagedTables().add(name);
  }

  private boolean isCurrentManifest(String name) {
    try {
      return Manifest.current(database.path()).endsWith(name);
    } catch (IOException | RocksDBException unreadable) {
      return true;
    }
  }

  /** Null once RocksDB has let the table go. */
  private Table.@Nullable Kind kindOf(String name) {
    return database.tables().stream()
        .filter(table -> table.name().equals(name))
        .map(Table::kind)
        .findAny()
        .orElse(null);
  }
}
