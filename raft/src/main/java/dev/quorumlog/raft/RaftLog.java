package dev.quorumlog.raft;

import static com.google.common.base.Preconditions.checkState;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One replica's log: its outline, how much of it is on disk, and its newest entries. The tail in
 * memory always holds every entry that is not yet both durable and applied.
 */
public final class RaftLog {
  /** A write under way. A truncation lowers its index, so a late completion claims nothing new. */
  private static final class PendingSync {
    long index;
  }

  private final RaftStorage storage;
  private final Deque<PendingSync> pendingSyncs = new ArrayDeque<>(2);
  private final ArrayList<Entry> tail;

  /**
   * Damaged entries that were not known to be committed at the start. Their write may have been
   * torn, so the replica vouches for none of them until it is repaired or confirmed.
   */
  private final List<Long> doubted = new ArrayList<>(0);

  private LogOutline outline;
  private LogOutline.Change membership;
  private long lastIndex;
  private Position lastPosition;
  private long durableIndex;
  private long syncRequestedIndex;

  /**
   * A log as it is on disk.
   *
   * @param last the last entry or its head; null if there is none after the base
   * @param tail the entries through the last, from no later than the first unapplied one
   */
  public RaftLog(RaftStorage storage, LogOutline outline, @Nullable Entry last, List<Entry> tail) {
    this.storage = storage;
    this.outline = outline;
    this.tail = new ArrayList<>(tail);
    lastIndex = last == null ? outline.base().index() : last.index();
    lastPosition = last == null ? outline.base().position() : last.position();
    durableIndex = lastIndex;
    syncRequestedIndex = lastIndex;
    membership = outline.membershipAt(lastIndex);
    tail.stream().filter(Entry::isDamaged).map(Entry::index).forEach(doubted::add);
  }

  public long lastIndex() {
    return lastIndex;
  }

  public long lastTerm() {
    return termAt(lastIndex);
  }

  public Position lastPosition() {
    return lastPosition;
  }

  public long durableIndex() {
    return durableIndex;
  }

  public LogBase base() {
    return outline.base();
  }

  public TermHistory terms() {
    return outline.terms();
  }

  /** The term of an entry; 0 past the end, or so far before the base that it is forgotten. */
  public long termAt(long index) {
    return index > lastIndex ? 0 : outline.terms().termAt(index);
  }

  /** The index of the first entry in memory, or the one after the last if there is none. */
  public long tailIndex() {
    return lastIndex - tail.size() + 1;
  }

  /** An entry from {@link #tailIndex} on. */
  public Entry entry(long index) {
    return tail.get(Math.toIntExact(index - tailIndex()));
  }

  /** The entry at an index, if it is in memory and not damaged. */
  public @Nullable Entry intactEntry(long index) {
    return index < tailIndex() || index > lastIndex || entry(index).isDamaged()
        ? null
        : entry(index);
  }

  /** Stores a good copy of an entry that the log holds, in place of a damaged one. */
  public void repair(Entry entry) {
    if (entry.index() >= tailIndex()) {
      tail.set(Math.toIntExact(entry.index() - tailIndex()), entry);
    }
    confirm(entry.index());
    storage.append(entry);
  }

  /** The first damaged entry after an index that may never have been written whole; 0 if none. */
  public long firstDoubtedAfter(long index) {
    for (long candidate : doubted) {
      if (candidate > index) {
        return candidate;
      }
    }
    return 0;
  }

  /** Keeps a doubted entry as part of the log, damaged or not. */
  public void confirm(long index) {
    doubted.remove(Long.valueOf(index));
  }

  /** The membership in force at an index that is not below the base. */
  public Membership membershipAt(long index) {
    return outline.membershipAt(index).membership();
  }

  /** Lets go of entries that are applied. Those not yet durable stay. */
  public void evictThrough(long index) {
    long count = Math.min(index, durableIndex) - tailIndex() + 1;
    if (count > 0) {
      tail.subList(0, (int) count).clear();
    }
  }

  /** The base that a snapshot at an applied index has. */
  public LogBase baseAt(long index, Position position) {
    return outline.rebased(index, position).base();
  }

  /** Moves the base up to an applied index. The caller deletes or compacts the entries. */
  public void rebase(long index, Position position) {
    if (index > base().index()) {
      setOutline(outline.rebased(index, position));
    }
  }

  LogOutline.Change membership() {
    return membership;
  }

  /** Every membership that is in force at some entry from an index on. */
  List<Membership> membershipsFrom(long index) {
    List<Membership> all = new ArrayList<>(List.of(membershipAt(index - 1)));
    outline.memberships().stream()
        .filter(change -> change.index() >= index)
        .forEach(change -> all.add(change.membership()));
    return all;
  }

  void confirmAll() {
    doubted.clear();
  }

  /** Entries from memory: the first, and more while they fit and are not damaged. */
  List<Entry> slice(long firstIndex, long throughIndex, int maxBytes) {
    List<Entry> entries = new ArrayList<>(2);
    long bytes = 0;
    for (long index = firstIndex; index <= throughIndex; index++) {
      Entry entry = entry(index);
      bytes += entry.weightBytes();
      if ((bytes > maxBytes || entry.isDamaged()) && !entries.isEmpty()) {
        break;
      }
      entries.add(entry);
    }
    return entries;
  }

  void append(Entry entry) {
    checkState(entry.index() == lastIndex + 1, "entry %s after %s", entry.index(), lastIndex);
    boolean reshapes = entry.kind() == Entry.Kind.MEMBERSHIP || entry.term() != lastTerm();
    tail.add(entry);
    lastIndex = entry.index();
    lastPosition = entry.position();
    storage.append(entry);
    if (reshapes) {
      // A term opens with one of Raft's own entries, which takes no offset.
      setOutline(outline.plus(entry, entry.position().endOffset()));
    }
  }

  /** Runs a task once all entries so far are on disk, unless that has been asked for already. */
  void whenNewEntriesAreDurable(Runnable task) {
    if (syncRequestedIndex == lastIndex) {
      return;
    }
    PendingSync sync = new PendingSync();
    sync.index = lastIndex;
    syncRequestedIndex = lastIndex;
    pendingSyncs.add(sync);
    storage.afterSync(
        () -> {
          pendingSyncs.remove(sync);
          durableIndex = Math.max(durableIndex, sync.index);
          task.run();
        });
  }

  /** Removes the entries after an index, whose position is given. */
  void truncateAfter(long index, Position position) {
    checkState(index >= base().index(), "truncation to %s is below the base", index);
    if (index >= lastIndex) {
      return;
    }
    storage.truncate(index + 1, lastIndex);
    tail.subList((int) Math.max(0, index + 1 - tailIndex()), tail.size()).clear();
    lastIndex = index;
    lastPosition = position;
    forgetDurabilityAfter(index);
    setOutline(outline.through(index));
  }

  /** Empties the log, for a snapshot that is being installed. */
  void reset(LogBase base) {
    tail.clear();
    lastIndex = base.index();
    lastPosition = base.position();
    forgetDurabilityAfter(0);
    setOutline(LogOutline.of(base));
  }

  private void forgetDurabilityAfter(long index) {
    doubted.removeIf(candidate -> candidate > index);
    durableIndex = Math.min(durableIndex, index);
    syncRequestedIndex = Math.min(syncRequestedIndex, index);
    for (PendingSync sync : pendingSyncs) {
      sync.index = Math.min(sync.index, index);
    }
  }

  private void setOutline(LogOutline changed) {
    outline = changed;
    membership = changed.membershipAt(lastIndex);
    storage.saveOutline(changed);
  }
}
