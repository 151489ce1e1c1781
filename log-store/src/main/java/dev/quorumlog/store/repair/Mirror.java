package dev.quorumlog.store.repair;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.directory.DiskChecksums;
import dev.quorumlog.store.directory.DurableFiles;
import dev.quorumlog.store.directory.Reserve;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Table;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A second copy of the index's tables and of the manifest. Journals are kept until it has their
 * writes, so every head and row, and with them each term and vote, is always on disk twice.
 * Whatever happens to the first copy, going back to this one and replaying the journals loses
 * nothing.
 */
public final class Mirror {
  private static final Logger LOG = LoggerFactory.getLogger(Mirror.class);
  private static final int COPY_STEP_BYTES = 256 << 10;

  private final Path database;
  private final Path folder;
  private final Path file;
  private final DiskChecksums checksums;
  private @Nullable Checkpoint checkpoint;

  public Mirror(Path database, DiskChecksums checksums) throws IOException {
    this.database = database;
    this.checksums = checksums;
    folder = database.resolve("mirror");
    file = folder.resolve("CHECKPOINT");
    if (Files.exists(file)) {
      checkpoint = Checkpoint.decode(DurableFiles.readStart(file, Integer.MAX_VALUE));
    }
  }

  synchronized @Nullable Checkpoint checkpoint() {
    return checkpoint;
  }

  synchronized boolean has(String name) {
    return checkpoint != null
        && checkpoint.copies().stream().anyMatch(copy -> copy.name().equals(name));
  }

  /**
   * Catches up with the open database, and returns the last write that needs no journal any more.
   * On a disk with no room for a copy it gives the mirror up, so that journals can still go.
   *
   * @throws RocksDBException as damage, if what is to be copied fails its checksum
   */
  public synchronized long advance(Database open, Reserve reserve)
      throws RocksDBException, IOException {
    long lastWrite = open.lastFlushedWrite();
    Checkpoint before = checkpoint;
    RocksDB.LiveFiles files = open.rocks().getLiveFiles(false);
    if (before != null
        && before.lastWrite() == lastWrite
        && before.manifest().sizeBytes() == files.manifestFileSize
        && names(files, "MANIFEST-.*").contains(before.manifest().name())) {
      return lastWrite;
    }
    open.rocks().disableFileDeletions();
    try {
      if (!copyAll(open, lastWrite, reserve)) {
        discard();
      }
    } finally {
      open.rocks().enableFileDeletions();
    }
    return lastWrite;
  }

  private boolean copyAll(Database open, long lastWrite, Reserve reserve)
      throws RocksDBException, IOException {
    RocksDB.LiveFiles files = open.rocks().getLiveFiles(false);
    Set<String> payloadTables = new HashSet<>();
    for (Table table : open.tables()) {
      if (table.kind() != Table.Kind.INDEX) {
        payloadTables.add(table.name());
      }
    }
    Map<String, Checkpoint.Copy> held = new HashMap<>();
    if (checkpoint != null) {
      checkpoint.copies().forEach(copy -> held.put(copy.name(), copy));
    }
    List<String> all = names(files, ".*\\.sst");
    List<String> tables = all.stream().filter(name -> !payloadTables.contains(name)).toList();
    long neededBytes = files.manifestFileSize;
    for (String name : tables) {
      neededBytes += held.containsKey(name) ? 0 : database.resolve(name).toFile().length();
    }
    if (reserve.freeDiskBytes() < 2 * neededBytes) {
      return false;
    }
    DurableFiles.createDirectories(folder);
    List<Checkpoint.Copy> copies = new ArrayList<>();
    for (String name : tables) {
      Checkpoint.Copy copy = held.get(name);
      copies.add(copy == null ? copyTable(name) : copy);
    }
    String name = names(files, "MANIFEST-.*").get(0);
    Checkpoint.Copy manifest = copyManifest(name, files.manifestFileSize, held.get(name));
    DurableFiles.syncParent(file);
    Checkpoint next =
        new Checkpoint(
            lastWrite, manifest, copies, all.stream().filter(payloadTables::contains).toList());
    DurableFiles.replace(file, next.encode());
    checkpoint = next;
    deleteAllBut(next.copies());
    return true;
  }

  private Checkpoint.Copy copyTable(String name) throws IOException, RocksDBException {
    Path table = database.resolve(name);
    Checkpoint.Copy copy = copy(table, copyOf(name), 0, table.toFile().length());
    if (!Database.isIntact(copyOf(name), false)) {
      throw Database.damage(table + " fails its checksum");
    }
    return copy;
  }

  /** A manifest only grows, so only its new end is written. */
  private Checkpoint.Copy copyManifest(String name, long sizeBytes, Checkpoint.@Nullable Copy held)
      throws IOException, RocksDBException {
    Path manifest = database.resolve(name);
    if (Files.notExists(manifest) || Manifest.intactBytes(manifest) < sizeBytes) {
      throw Database.damage(manifest + " fails its checksum");
    }
    return copy(manifest, copyOf(name), held == null ? 0 : held.sizeBytes(), sizeBytes);
  }

  /** Copies the start of a file, of which {@code heldBytes} are there already, and syncs it. */
  private static Checkpoint.Copy copy(Path from, Path to, long heldBytes, long sizeBytes)
      throws IOException, RocksDBException {
    CRC32C crc = new CRC32C();
    ByteBuffer piece = ByteBuffer.allocate((int) Math.min(COPY_STEP_BYTES, sizeBytes));
    try (FileChannel in = FileChannel.open(from);
        FileChannel out = FileChannel.open(to, CREATE, WRITE)) {
      for (long at = 0; at < sizeBytes; at += COPY_STEP_BYTES) {
        int length = (int) Math.min(COPY_STEP_BYTES, sizeBytes - at);
        if (!DirectIo.readFully(in, piece.clear().limit(length), at)) {
          throw Database.damage(from + " cannot be read");
        }
        crc.update(piece.flip());
        int skipped = (int) Math.max(0, Math.min(length, heldBytes - at));
        DurableFiles.writeFully(out, piece.position(skipped), at + skipped);
      }
      out.truncate(sizeBytes).force(false);
    } catch (NoSuchFileException e) {
      throw Database.damage(from + " is missing");
    }
    return new Checkpoint.Copy(String.valueOf(from.getFileName()), sizeBytes, (int) crc.getValue());
  }

  /** Mends each table of the closed database that has one good copy, and says whether all have. */
  synchronized boolean mendTables() throws IOException, RocksDBException {
    Checkpoint target = checkpoint;
    if (target == null) {
      return false;
    }
    boolean isWhole = true;
    for (Checkpoint.Copy copy : target.tables()) {
      isWhole &= mendPair(copy);
    }
    return isWhole;
  }

  /**
   * Takes the closed database back to the checkpoint, if its manifest is intact in either place.
   */
  synchronized void restoreManifest() throws IOException, RocksDBException {
    Checkpoint target = checkpoint;
    if (target == null || !mendPair(target.manifest())) {
      return;
    }
    try (FileChannel manifest =
        FileChannel.open(database.resolve(target.manifest().name()), WRITE)) {
      manifest.truncate(target.manifest().sizeBytes()).force(false);
    }
    Manifest.makeCurrent(database, target.manifest().name());
  }

  private boolean mendPair(Checkpoint.Copy copy) throws IOException, RocksDBException {
    Path first = database.resolve(copy.name());
    Path second = copyOf(copy.name());
    // A manifest grows, but a table that has is damaged.
    boolean hasGrown = copy.name().endsWith(".sst") && first.toFile().length() > copy.sizeBytes();
    boolean isFirstIntact = !hasGrown && isIntact(first, copy);
    boolean isSecondIntact = isIntact(second, copy);
    if (isFirstIntact != isSecondIntact) {
      replace(isFirstIntact ? first : second, isFirstIntact ? second : first, copy);
    }
    return isFirstIntact || isSecondIntact;
  }

  private static void replace(Path intact, Path damaged, Checkpoint.Copy copy)
      throws IOException, RocksDBException {
    Path draft = Path.of(damaged + DurableFiles.DRAFT_SUFFIX);
    copy(intact, draft, 0, copy.sizeBytes());
    DurableFiles.syncParent(Files.move(draft, damaged, ATOMIC_MOVE));
  }

  /**
   * Checks both copies of a file while the database is open, and says whether the second was
   * mended.
   *
   * @param isInUse whether the database still has that file
   * @throws RocksDBException as damage, if the first is damaged
   */
  synchronized boolean scrub(String name, BooleanSupplier isInUse)
      throws IOException, RocksDBException {
    for (Checkpoint.Copy copy :
        checkpoint == null ? List.<Checkpoint.Copy>of() : checkpoint.copies()) {
      if (copy.name().equals(name)) {
        Path first = database.resolve(name);
        boolean isFirstIntact = isIntact(first, copy);
        if (!isFirstIntact && isInUse.getAsBoolean()) {
          throw Database.damage(first + " fails its checksum");
        }
        if (isFirstIntact && !isIntact(copyOf(name), copy)) {
          LOG.warn("{} is damaged, and is copied again", copyOf(name));
          replace(first, copyOf(name), copy);
          return true;
        }
      }
    }
    return false;
  }

  /** Puts the checkpoint's own file right, and says whether it was wrong. */
  synchronized boolean mend() throws IOException {
    if (checkpoint == null) {
      return false;
    }
    DurableFiles.createDirectories(folder);
    return DurableFiles.ensure(file, checkpoint.encode());
  }

  synchronized void discard() throws IOException {
    checkpoint = null;
    if (Files.deleteIfExists(file)) {
      DurableFiles.syncParent(file);
    }
    if (Files.exists(folder)) {
      deleteAllBut(List.of());
    }
  }

  private void deleteAllBut(List<Checkpoint.Copy> kept) throws IOException {
    Set<Path> keptFiles = new HashSet<>(List.of(file));
    kept.forEach(copy -> keptFiles.add(copyOf(copy.name())));
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
      for (Path each : files) {
        if (!keptFiles.contains(each)) {
          Files.delete(each);
        }
      }
    }
  }

  private boolean isIntact(Path path, Checkpoint.Copy copy) throws IOException {
    return checksums.matches(path, copy.sizeBytes(), copy.checksum());
  }

  private Path copyOf(String name) {
    return DurableFiles.copyOf(folder.resolve(name));
  }

  private static List<String> names(RocksDB.LiveFiles files, String pattern) {
    return files.files.stream()
        .map(name -> name.replace("/", ""))
        .filter(Pattern.compile(pattern).asMatchPredicate())
        .toList();
  }
}
