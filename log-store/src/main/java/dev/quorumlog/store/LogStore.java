package dev.quorumlog.store;

import java.util.List;

/** All that one node keeps on disk. One thread writes; any thread reads. */
public interface LogStore extends StoreReader, AutoCloseable {
  /** Whose store this is. */
  Identity identity();

  /** Records, on disk, the cluster that this store belongs to from now on. */
  void joinCluster(String clusterId);

  /**
   * Moves the data directory to this release's format, unless it has that already or the store is
   * closed. Earlier releases refuse it from then on. Any thread may call it.
   */
  void raiseFormat();

  /**
   * Applies the changes in order, all or none, and returns once they are synced to disk. An
   * interrupt of the writing thread counts as a failure of the disk.
   *
   * @throws StoreFailedException if they may not be; every later write then fails too
   */
  void write(List<Change> changes);

  @Override
  void close();
}
