package dev.quorumlog.broker.core.partition;

import com.google.common.collect.ImmutableList;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.broker.core.replica.Repairs;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.EntryRequest;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.internal.HeadsRequest;
import dev.quorumlog.internal.HeadsResponse;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.store.Entries;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * Removes from the batches before an entry whatever a peer's compaction has removed from them. It
 * compares headers, and fetches only batches that differ. It goes in index order, as a pass does,
 * so it can be abandoned at any point.
 */
final class PrefixThinning {
  private final Partition partition;
  private final Replica replica;
  private final int peer;
  private final long beforeIndex;
  private final Consumer<Boolean> then;
  private final long slot;
  private final long history;
  private final Deque<Entry> ownHeads = new ArrayDeque<>();
  private HeadsResponse page = HeadsResponse.getDefaultInstance();

  /** {@code then} is told whether every batch before the index has been thinned. */
  PrefixThinning(Partition partition, int peer, long beforeIndex, Consumer<Boolean> then) {
    this.partition = partition;
    this.peer = peer;
    this.beforeIndex = beforeIndex;
    this.then = then;
    replica = partition.replica();
    slot = replica.slot();
    history = replica.history();
  }

  void start() {
    long first = Math.max(partition.firstIndex(), page.getLastIndex() + 1);
    if (first >= beforeIndex) {
      then.accept(note());
      return;
    }
    HeadsRequest request =
        HeadsRequest.newBuilder()
            .setGroup(replica.group().toName())
            .setFirstIndex(first)
            .setLastIndex(beforeIndex - 1)
            .build();
    replica
        .repairs()
        .call(
            peer,
            PeerOperations.FETCH_HEADS,
            request,
            Reply.of(theirs -> compare(first, theirs), refusal -> then.accept(false)));
  }

  private void compare(long first, HeadsResponse theirs) {
    if (!BatchRepair.covers(partition, theirs.getCompaction())) {
      then.accept(false);
      return;
    }
    page = theirs;
    var range = new LogRange(slot, first, theirs.getLastIndex());
    replica.read(
        store -> ImmutableList.copyOf(range.batchHeads(store)),
        heads -> {
          ownHeads.addAll(heads);
          next();
        });
  }

  private void next() {
    while (!ownHeads.isEmpty()) {
      Entry head = ownHeads.removeFirst();
      ByteString theirs = page.getHeadsMap().get(head.index());
      if (theirs == null) {
        change(head, () -> replica.rewrites().remove(head.index()));
      } else if (!theirs.isEmpty()
          && !theirs.equals(head.payload())
          && BatchHeader.of(head.payload()).recordCount() > 0) {
        fetch(head);
        return;
      }
    }
    start();
  }

  private void fetch(Entry head) {
    EntryRequest request = Repairs.requestFor(replica.group(), head).build();
    replica
        .repairs()
        .fetch(
            peer, request, Reply.of(theirs -> thin(head, theirs), refusal -> then.accept(false)));
  }

  private void thin(Entry head, EntryResponse theirs) {
    if (theirs.getHolding() != EntryResponse.Holding.COPY
        || !BatchRepair.covers(partition, theirs.getCompaction())) {
      then.accept(false);
      return;
    }
    replica.read(
        store -> shared(store.entries(slot, head.index(), head.index(), 1), theirs.getPayload()),
        found -> {
          replica.repairs().report(replica, slot, found.damaged());
          if (found.intact().isEmpty()) {
            then.accept(false);
          } else {
            change(head, () -> replica.rewrites().put(found.intact().get(0)));
            next();
          }
        });
  }

  /** The stored entry with only the records that the peer has too; none if that cannot be told. */
  private static Entries shared(Entries stored, ByteString theirs) {
    if (stored.intact().isEmpty() || !BatchRepair.isCopyOf(stored.intact().get(0), theirs)) {
      return new Entries(List.of(), stored.damaged());
    }
    Entry own = stored.intact().get(0);
    Set<Long> kept = new TreeSet<>();
    Batches.forEach(theirs, record -> kept.add(record.offset()));
    ByteString thinned = Batches.retain(own.payload(), record -> kept.contains(record.offset()));
    return new Entries(List.of(own.withPayload(thinned)), null);
  }

  private void change(Entry head, Runnable change) {
    if (note() && replica.stores(head.index(), head.term())) {
      change.run();
    }
  }

  /** Records that tombstones may go, and says whether this is still the same log. */
  private boolean note() {
    if (replica.history() != history) {
      return false;
    }
    partition.repairRules().purged(beforeIndex);
    replica.rewrites().thinned();
    return true;
  }
}
