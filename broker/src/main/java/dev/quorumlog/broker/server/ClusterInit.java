package dev.quorumlog.broker.server;

import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.core.node.FoundingPermit;
import dev.quorumlog.store.LogStore;
import dev.quorumlog.store.StoreDamagedException;
import dev.quorumlog.store.StoreFailedException;
import dev.quorumlog.store.StoreOptions;
import dev.quorumlog.store.StoreRefusedException;
import dev.quorumlog.store.directory.DataDirectory;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.nio.file.Path;

/** Prepares a stopped voter's data directory to found a cluster. */
public final class ClusterInit {
  private ClusterInit() {}

  /**
   * Returns false, and changes nothing, if the directory has a store. The blank one of a node that
   * has only waited for a cluster does not count.
   *
   * @throws StartupException if the node is no voter, or its directory cannot be used
   */
  public static boolean run(NodeSettings settings) {
    if (!settings.voters().containsKey(settings.nodeId())) {
      throw new StartupException(
          "Node %d is not in controller.quorum.voters. Use the settings of one of the nodes %s."
              .formatted(settings.nodeId(), settings.voters().keySet()));
    }
    try (var directory = DataDirectory.lock(Path.of(settings.dataDirectory()), settings.nodeId())) {
      if (directory.identity().filter(owner -> !owner.clusterId().isEmpty()).isPresent()) {
        return false;
      }
      try (LogStore store =
          RocksLogStore.open(directory, new StoreOptions(settings.storeMemoryBytes()))) {
        return FoundingPermit.grant(store);
      }
    } catch (StoreDamagedException stillAStore) {
      return false;
    } catch (StoreRefusedException | StoreFailedException e) {
      throw new StartupException(e.getMessage(), e);
    }
  }
}
