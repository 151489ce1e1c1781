package dev.quorumlog.broker.runtime;

import dev.quorumlog.broker.settings.NodeSettings;
import dev.quorumlog.store.DataDirectory;
import dev.quorumlog.store.Identity;
import dev.quorumlog.store.LogStore;
import dev.quorumlog.store.RocksLogStore;
import dev.quorumlog.store.StoreDamagedException;
import dev.quorumlog.store.StoreOptions;
import java.nio.file.Path;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Holds the data directory for the life of the process, and replaces a store that is damaged. */
final class Storage implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Storage.class);

  private final DataDirectory directory;
  private final StoreOptions options;
  private @Nullable StoreDamagedException knownDamage;

  Storage(NodeSettings settings) {
    directory = DataDirectory.lock(Path.of(settings.dataDirectory()), settings.nodeId());
    options = new StoreOptions(settings.storeMemoryBytes());
  }

  /** Empty if the directory has joined no cluster, or can no longer tell. */
  String clusterId() {
    try {
      return directory.identity().map(Identity::clusterId).orElse("");
    } catch (StoreDamagedException foundAgainByOpen) {
      return "";
    }
  }

  /** The store, now closed, was found damaged while it was in use. */
  void reportDamage(StoreDamagedException damage) {
    knownDamage = damage;
  }

  /**
   * Opens the store. A damaged one is set aside for an empty one, which the other nodes refill.
   *
   * @throws StartupException if it is damaged and there are no other nodes
   */
  LogStore open(BooleanSupplier hasPeers) {
    StoreDamagedException damage = knownDamage;
    knownDamage = null;
    if (damage == null) {
      try {
        return RocksLogStore.open(directory, options);
      } catch (StoreDamagedException e) {
        damage = e;
      }
    }
    if (!hasPeers.getAsBoolean()) {
      throw new StartupException(
          ("The store in %s is damaged, and is left as it is, because no other node has a copy: %s"
                  + " Restore the directory, or move it away to start empty.")
              .formatted(directory.path(), damage.getMessage()),
          damage);
    }
    Path folder = directory.setAside();
    log.error(
        "The store is damaged: {} It has been moved to {}, which you may delete once the cluster"
            + " is whole. This node starts again empty, and the others refill it.",
        damage.getMessage(),
        folder);
    return RocksLogStore.open(directory, options);
  }

  @Override
  public void close() {
    directory.close();
  }
}
