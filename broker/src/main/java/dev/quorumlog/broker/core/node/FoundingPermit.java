package dev.quorumlog.broker.core.node;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.LogStore;
import dev.quorumlog.store.StoreReader;
import java.util.List;

/**
 * The row that lets a node found a cluster. It lives in the store, so it goes with the disk, and it
 * means nothing once that store is in a cluster.
 */
public final class FoundingPermit {
  private static final String ROW = "may-found";

  private FoundingPermit() {}

  /** Writes it, unless the store holds anything, and says whether it did. */
  public static boolean grant(LogStore store) {
    if (!store.identity().clusterId().isEmpty() || !store.rows(DiskQueue.CATALOG).isEmpty()) {
      return false;
    }
    store.write(List.of(new Change.PutRow(DiskQueue.CATALOG, ROW, ByteString.EMPTY)));
    return true;
  }

  static boolean isIn(StoreReader store) {
    return store.rows(DiskQueue.CATALOG).containsKey(ROW);
  }
}
