package dev.quorumlog.store.repair;

import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Table;
import dev.quorumlog.store.index.Tuning;
import dev.quorumlog.store.journal.JournalFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes sure that a closed database has a sound manifest and index, before RocksDB opens it for
 * writing and deletes every table that its manifest has lost.
 */
final class IndexRecovery {
  private static final Logger LOG = LoggerFactory.getLogger(IndexRecovery.class);

  /** What the manifest lists, and the last write that is in those tables. */
  record Flushed(long lastWrite, List<Table> tables) {}

  private final Path path;
  private final Tuning tuning;
  private final Mirror mirror;
  private final DirectIo directIo;
  private boolean hasRepaired;

  IndexRecovery(Path path, Tuning tuning, Mirror mirror, DirectIo directIo) {
    this.directIo = directIo;
    this.path = path;
    this.tuning = tuning;
    this.mirror = mirror;
  }

  boolean hasRepaired() {
    return hasRepaired;
  }

  /**
   * Returns what is flushed, or throws damage.
   *
   * @param synced a write that is known to be synced
   * @param isSuspect whether damage was met while it was open, so that every block must be checked
   * @param mayLose whether what is damaged in both copies may be given up
   */
  Flushed run(long synced, boolean isSuspect, boolean mayLose)
      throws RocksDBException, IOException {
    Salvage.finish(path, tuning, mirror);
    Checkpoint reached = mirror.checkpoint();
    boolean isOutdated = reached != null && isOutdated(reached, synced);
    try {
      return inspect(isSuspect, isOutdated ? null : reached);
    } catch (RocksDBException e) {
      requireDamage(e);
      LOG.warn(
          "The index in {} is damaged, and is made again from its copy: {}", path, e.getMessage());
    }
    hasRepaired = true;
    try {
      if (mirror.mendTables() && !isOutdated) {
        mirror.restoreManifest();
      }
      return inspect(true, null);
    } catch (RocksDBException e) {
      requireDamage(e);
      if (!mayLose) {
        throw e;
      }
      LOG.error(
          "Both copies of the index in {} are damaged. Saving what can be read: {}",
          path,
          e.getMessage());
    }
    Manifest.intactBytes(Manifest.current(path));
    Salvage.export(path, tuning);
    Salvage.finish(path, tuning, mirror);
    return inspect(false, null);
  }

  /**
   * Whether going back to the checkpoint would lose writes that the manifest has. Release b9c3fbf
   * knows no mirror, and deletes the journals that it needs.
   */
  private boolean isOutdated(Checkpoint reached, long synced) throws IOException {
    if (synced <= reached.lastWrite()
        || JournalFiles.list(path).floorKey(reached.lastWrite() + 1) != null) {
      return false;
    }
    try {
      Path manifest = Manifest.current(path);
      return !manifest.endsWith(reached.manifest().name())
          && Manifest.intactBytes(manifest) == Files.size(manifest);
    } catch (RocksDBException garbled) {
      return false;
    }
  }

  private Flushed inspect(boolean everyBlock, @Nullable Checkpoint reached)
      throws RocksDBException, IOException {
    Manifest.intactBytes(Manifest.current(path));
    try (Database database = Database.openReadOnly(path, tuning)) {
      Flushed flushed = new Flushed(database.lastFlushedWrite(), database.tables());
      for (Table table : flushed.tables()) {
        Path file = path.resolve(table.name());
        if (table.kind() == Table.Kind.INDEX
            && (file.toFile().length() != table.sizeBytes()
                || (everyBlock && !Database.isIntact(file, directIo.isAvailable())))) {
          throw Database.damage(file + " is missing or fails its checksum");
        }
      }
      if (reached != null && isBehind(flushed, reached)) {
        throw Database.damage("its manifest has lost its end");
      }
      return flushed;
    }
  }

  private boolean isBehind(Flushed flushed, Checkpoint reached)
      throws RocksDBException, IOException {
    Path manifest = Manifest.current(path);
    // Exact, where a table that was unlisted just before a kill would pass for a lost one.
    if (manifest.endsWith(reached.manifest().name())) {
      return Manifest.intactBytes(manifest) < reached.manifest().sizeBytes();
    }
    Set<String> listed = flushed.tables().stream().map(Table::name).collect(Collectors.toSet());
    return flushed.lastWrite() < reached.lastWrite()
        || reached.payloadTables().stream()
            .anyMatch(name -> !listed.contains(name) && Files.exists(path.resolve(name)));
  }

  private static void requireDamage(RocksDBException e) throws RocksDBException {
    if (!Database.isDamage(e)) {
      throw e;
    }
  }
}
