package dev.quorumlog.broker.contract.env;

import dev.quorumlog.store.Change;
import dev.quorumlog.store.StoreReader;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A node's store, worked by other threads. If a write fails or the store's index is lost, the node
 * is never called again: its owner stops it.
 */
public interface Disk {
  /**
   * Queues changes. Writes are applied in order, each all or none, and many may share one sync.
   * {@code Node.synced} then gets the highest sequence number that is on disk.
   */
  void write(long sequence, List<Change> changes);

  /**
   * Runs {@code read} on a reader thread, where it must touch no state of the node, and then {@code
   * then} on the node's loop. The read sees every write reported as synced, and maybe later ones.
   * One that throws {@link StoreFailedException} is run again after a pause, until it works.
   */
  <T> void read(Function<StoreReader, T> read, Consumer<T> then);

  /** The same, for a caller that cannot wait: a read that fails is not tried again. */
  <T> void tryRead(Function<StoreReader, T> read, Consumer<T> then, Runnable failed);

  /** Tries to read up to that many bytes of records that go to a client. It may have to wait. */
  default <T> void readForClient(
      int maxBytes, Function<StoreReader, T> read, Consumer<T> then, Runnable failed) {
    tryRead(read, then, failed);
  }

  /**
   * Runs work that needs only the processor on another thread, where it must touch no state of the
   * node, and then {@code then} on the node's loop.
   */
  default <T> void compute(Supplier<T> work, Consumer<T> then) {
    read(store -> work.get(), then);
  }

  /** Records the cluster's id in the store's identity, and returns once that is on disk. */
  void joinCluster(String clusterId);

  /** The volume's free bytes, as last measured. */
  long freeBytes();

  /** The volume's size. */
  long totalBytes();
}
