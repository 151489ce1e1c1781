package dev.quorumlog.broker.replica;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.DamagedEntry;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The damaged entries of a node's replicas. Only the node's loop may use it. */
public final class Repairs {
  private static final int MAX_OPEN = 10_000;

  /**
   * Totals since the node started.
   *
   * @param found damaged entries, each counted once however often it is reported
   * @param repaired those that have been written again, or are no longer needed
   * @param fetchedBytes what other nodes have sent for repairs
   */
  public record Counts(long found, long repaired, long fetchedBytes) {}

  private record Key(long slot, long index) {}

  private final Map<Key, Damage> open = new LinkedHashMap<>();
  private long found;

  Repairs() {}

  /**
   * Takes note of damage. It is harmless to report an entry twice, or one that has since gone.
   *
   * @param slot the replica's slot when the read began
   */
  public void report(Replica replica, long slot, DamagedEntry entry) {
    Entry head = entry.head();
    Key key = new Key(slot, head.index());
    if (slot == replica.slot() && open.size() < MAX_OPEN && !open.containsKey(key)) {
      found++;
      open.put(
          key,
          new Damage(
              replica.group(),
              head.index(),
              EntryStart.offset(head),
              head.position().endOffset(),
              Damage.State.REPAIRING));
    }
  }

  public Counts counts() {
    return new Counts(found, found - open.size(), 0);
  }

  /** What is still damaged. */
  public List<Damage> open() {
    return List.copyOf(open.values());
  }
}
