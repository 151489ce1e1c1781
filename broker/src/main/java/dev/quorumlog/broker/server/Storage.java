package dev.quorumlog.broker.server;

import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.core.partition.Checkpoints;
import dev.quorumlog.broker.core.replica.SalvagedSlots;
import dev.quorumlog.broker.transport.descriptors.DescriptorBudget;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.Identity;
import dev.quorumlog.store.LogStore;
import dev.quorumlog.store.StoreDamagedException;
import dev.quorumlog.store.StoreOptions;
import dev.quorumlog.store.directory.DataDirectory;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds the data directory for the life of the process, and replaces a store that is unreadable.
 */
final class Storage implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Storage.class);

  private static final int MAX_OPENINGS = 2;

  private final DataDirectory directory;
  private final StoreOptions options;

  Storage(NodeSettings settings) {
    directory = DataDirectory.lock(Path.of(settings.dataDirectory()), settings.nodeId());
    DescriptorBudget budget = DescriptorBudget.ofThisProcess();
    if (budget.limit() < DescriptorBudget.MIN_LIMIT) {
      throw new StartupException(
          "This process may open %s files, and needs %s or more. Raise the limit with ulimit -n."
              .formatted(budget.limit(), DescriptorBudget.MIN_LIMIT));
    }
    options = new StoreOptions(settings.storeMemoryBytes()).withOpenFiles(budget.store());
  }

  /** Empty if the directory has joined no cluster, or can no longer tell. */
  String clusterId() {
    try {
      return directory.identity().map(Identity::clusterId).orElse("");
    } catch (StoreDamagedException foundAgainByOpen) {
      return "";
    }
  }

  /**
   * Opens the store with all that can be read of it. One of which nothing can is set aside for an
   * empty one, which the other nodes refill.
   *
   * @throws StartupException if nothing can be read and there are no other nodes
   */
  LogStore open(BooleanSupplier hasPeers) {
    for (int attempt = 1; ; attempt++) {
      try {
        return openAndCutBack();
      } catch (StoreDamagedException damage) {
        // Damage that only the first reads meet is salvaged by the next opening.
        if (attempt == MAX_OPENINGS) {
          return replace(damage, hasPeers);
        }
      }
    }
  }

  private LogStore openAndCutBack() {
    LogStore store = RocksLogStore.open(directory, options);
    try {
      List<Change> changes = SalvagedSlots.cutBack(store, Checkpoints::endAt);
      if (!changes.isEmpty()) {
        store.write(changes);
      }
      return store;
    } catch (RuntimeException e) {
      store.close();
      throw e;
    }
  }

  private LogStore replace(StoreDamagedException damage, BooleanSupplier hasPeers) {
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
