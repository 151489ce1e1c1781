package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.internal.PartitionCommand;
import dev.quorumlog.internal.ReplicaRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.LogOutline;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * All that a replica needs from the disk in order to open. It is read before anything is built, so
 * a read that fails can be tried again.
 *
 * @param replayed the heads that bring a partition's rows up to {@code appliedIndex}. The last may
 *     be of the entry after that.
 * @param last the head of the last entry; null if there is none after the base
 * @param tail the unapplied entries, with no gap: a damaged one is there as a copy from elsewhere,
 *     or as its head
 * @param damaged what is damaged in the tail, and what still is of the entries that were being
 *     repaired
 */
public record StoredReplica(
    ReplicaRecord record,
    LogOutline outline,
    NavigableMap<String, ByteString> rows,
    List<Entry> replayed,
    long appliedIndex,
    @Nullable Entry last,
    List<Entry> tail,
    List<DamagedEntry> damaged) {

  /** A command of a newer release may be longer than its head, which then cannot be parsed. */
  private static final ByteString PREFACE_TAG =
      PartitionCommand.newBuilder()
          .setPreface(ByteString.EMPTY)
          .build()
          .toByteString()
          .substring(0, 1);

  static StoredReplica empty(ReplicaRecord record, LogOutline outline) {
    return new StoredReplica(
        record, outline, new TreeMap<>(), List.of(), 0, null, List.of(), List.of());
  }

  static StoredReplica read(
      StoreReader store,
      ReplicaRecord record,
      ToLongFunction<NavigableMap<String, ByteString>> checkpoints) {
    long slot = record.getSlot();
    NavigableMap<String, ByteString> rows = store.rows(slot);
    LogOutline outline =
        LogOutline.decode(
            Objects.requireNonNull(rows.remove(ReplicaStorage.OUTLINE), "a log's outline"));
    List<Entry> replayed = new ArrayList<>();
    long applied =
        GroupId.of(record.getGroup()).holdsRecords()
            ? replay(store, record, outline.base().index(), checkpoints.applyAsLong(rows), replayed)
            : Table.appliedIndexIn(rows);

    Entry last = store.lastHead(slot);
    if (last != null && last.index() <= outline.base().index()) {
      last = null;
    }
    List<Entry> tail = new ArrayList<>();
    List<DamagedEntry> damaged = new ArrayList<>();
    for (long next = applied + 1; last != null && next <= last.index(); ) {
      Entries found = store.entries(slot, next, last.index(), Integer.MAX_VALUE);
      tail.addAll(found.intact());
      DamagedEntry unread = found.damaged();
      if (unread == null) {
        break;
      }
      damaged.add(unread);
      tail.add(standIn(unread, outline, rows));
      next = unread.head().index() + 1;
    }
    for (long index : Repairs.indexesIn(rows)) {
      Optional.ofNullable(store.entries(slot, index, index, 1).damaged()).ifPresent(damaged::add);
    }
    return new StoredReplica(record, outline, rows, replayed, applied, last, tail, damaged);
  }

  /** Whether a partition's entry only says something of the next, and so is replayed with it. */
  public static boolean isPreface(Entry head) {
    return head.kind() == Entry.Kind.COMMAND && head.payload().startsWith(PREFACE_TAG);
  }

  /** Collects the committed heads from a partition's checkpoint on, and returns how far they go. */
  private static long replay(
      StoreReader store,
      ReplicaRecord record,
      long baseIndex,
      long checkpoint,
      List<Entry> replayed) {
    long committed = Math.max(record.getCommitIndex(), checkpoint);
    long from = Math.max(baseIndex + 1, Math.min(committed, checkpoint + 1));
    if (from > committed) {
      return baseIndex;
    }
    for (Entry head : store.heads(record.getSlot(), from, committed, Integer.MAX_VALUE)) {
      replayed.add(head);
      if (head.index() > checkpoint
          && head.kind() != Entry.Kind.RECORDS
          && head.kind() != Entry.Kind.NOOP
          && !isPreface(head)) {
        // It was committed but not yet applied, so it and the rest are applied in the usual way.
        return head.index() - 1;
      }
    }
    return replayed.isEmpty() ? baseIndex : replayed.get(replayed.size() - 1).index();
  }

  private static Entry standIn(
      DamagedEntry damaged, LogOutline outline, Map<String, ByteString> rows) {
    Entry head = damaged.head();
    ByteString payload =
        head.kind() == Entry.Kind.MEMBERSHIP
            ? outline.membershipAt(head.index()).membership().encode()
            : SpareEntries.find(head, rows);
    return payload == null ? damaged.standIn() : head.withPayload(payload);
  }
}
