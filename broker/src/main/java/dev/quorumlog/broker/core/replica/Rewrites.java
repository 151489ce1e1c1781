package dev.quorumlog.broker.core.replica;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.Change;

/**
 * Keeps repairs and compaction from undoing each other's work on one log. Both write entries that
 * they derive from an earlier read. So compaction writes nothing while a repair is under way, and
 * starts again if the repair has changed anything.
 */
public final class Rewrites {
  private final Replica replica;
  private boolean repairing;
  private long count;
  private long thinnings;

  Rewrites(Replica replica) {
    this.replica = replica;
  }

  public boolean isRepairing() {
    return repairing;
  }

  /** Changes whenever a repair writes or removes an entry. */
  public long count() {
    return count;
  }

  /** Changes whenever a repair takes over what a peer's compaction did to other entries. */
  public long thinnings() {
    return thinnings;
  }

  public void thinned() {
    thinnings++;
  }

  /** The log must hold an entry of that index and term. */
  public void put(Entry entry) {
    count++;
    replica.raft().log().repair(entry);
  }

  /** The index must be at or below the log's base. */
  public void remove(long index) {
    count++;
    replica.disk().add(new Change.RemoveEntry(replica.slot(), index));
  }

  void setRepairing(boolean underWay) {
    repairing = underWay;
  }
}
