package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Changes to groups' offsets that wait for metadata. A group's later ones must wait behind them.
 */
final class HeldChanges {
  private final MetadataCatchUp catchUp;
  private final SortedMap<String, Integer> countByGroup = new TreeMap<>();
  private long heldBytes;

  HeldChanges(MetadataCatchUp catchUp) {
    this.catchUp = catchUp;
  }

  boolean hasAny(String group) {
    return countByGroup.containsKey(group);
  }

  /** Makes a change once the metadata is current, or has been waited for in vain. */
  void hold(String group, int bytes, Reply<?> reply, MetadataCatchUp.Next change) {
    if (catchUp.isFull() || heldBytes >= Limits.WAITING_WRITE_BYTES) {
      throw new RefusedException(Ledger.BUSY);
    }
    countByGroup.merge(group, 1, Integer::sum);
    heldBytes += bytes;
    catchUp.then(
        current -> {
          countByGroup.computeIfPresent(group, (same, count) -> count == 1 ? null : count - 1);
          heldBytes -= bytes;
          try {
            change.run(current);
          } catch (RefusedException e) {
            reply.refuse(e.refusal());
          }
        });
  }
}
