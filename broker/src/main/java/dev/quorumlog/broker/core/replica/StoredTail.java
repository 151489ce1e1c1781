package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The unapplied end of a log, as a replica finds it when it opens.
 *
 * @param last the head of the last entry; null if there is none after the base
 * @param entries with no gap: a damaged one is there as a copy from elsewhere, or as its head
 */
record StoredTail(@Nullable Entry last, List<Entry> entries, List<DamagedEntry> damaged) {
  static StoredTail read(StateMachine.Saved saved, long appliedIndex) {
    StoreReader store = saved.store();
    Entry last = store == null ? null : store.lastHead(saved.slot());
    if (store == null || last == null || last.index() <= saved.outline().base().index()) {
      return new StoredTail(null, List.of(), List.of());
    }
    List<Entry> entries = new ArrayList<>();
    List<DamagedEntry> damaged = new ArrayList<>();
    for (long next = appliedIndex + 1; next <= last.index(); ) {
      Entries found = store.entries(saved.slot(), next, last.index(), Integer.MAX_VALUE);
      entries.addAll(found.intact());
      DamagedEntry unread = found.damaged();
      if (unread == null) {
        break;
      }
      damaged.add(unread);
      entries.add(standIn(unread, saved));
      next = unread.head().index() + 1;
    }
    return new StoredTail(last, entries, damaged);
  }

  private static Entry standIn(DamagedEntry damaged, StateMachine.Saved saved) {
    Entry head = damaged.head();
    ByteString payload =
        head.kind() == Entry.Kind.MEMBERSHIP
            ? saved.outline().membershipAt(head.index()).membership().encode()
            : SpareEntries.find(head, saved.rows());
    return payload == null ? damaged.standIn() : head.withPayload(payload);
  }
}
