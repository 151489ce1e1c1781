package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.contract.env.Disk;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Entries;
import java.util.List;
import java.util.function.Consumer;

/**
 * Reads entries that a leader sends to a follower. A damaged one is repaired first. If no replica
 * that is up has a good copy, its head is sent, so that the follower can still catch up.
 *
 * @param then is given no entry only if the range has none
 * @param notNow runs instead, after a pause, if the first entry cannot be sent yet
 */
public record EntriesForPeer(
    Replica replica, LogRange range, int maxBytes, Consumer<List<Entry>> then, Runnable notNow) {
  private static final int PAUSE_MILLIS = 250;

  /** The entries must be on disk. */
  public void read() {
    Disk disk = replica.services().env().disk();
    disk.tryRead(store -> range.entries(store, maxBytes), this::take, this::pause);
  }

  private void take(Entries found) {
    DamagedEntry damaged = found.damaged();
    Repair repair = replica.repairs().report(replica, range.slot(), damaged);
    if (damaged == null || !found.intact().isEmpty()) {
      then.accept(found.intact());
    } else if (repair == null) {
      pause();
    } else {
      // The follower itself may have returned with a good copy since the last search.
      repair.watch(() -> searched(repair));
      replica.repairs().hurry(repair);
    }
  }

  private void searched(Repair repair) {
    if (repair.isOver()) {
      read();
    } else if (repair.state() != Damage.State.REPAIRING
        && repair.head().kind() == Entry.Kind.RECORDS
        && replica.services().metadata().hasFormat(2)) {
      then.accept(List.of(repair.entry().standIn()));
    } else {
      pause();
    }
  }

  private void pause() {
    replica.services().timers().after(PAUSE_MILLIS, notNow);
  }
}
