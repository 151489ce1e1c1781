package dev.quorumlog.broker.sim;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Membership;

/**
 * An entry that some leader has made. An index and a term name one entry and all that precede it,
 * so the entries of a group form a tree, and any log is a path from its root.
 */
final class Written {
  final GroupHistory history;
  final Entry entry;

  /** Null for the first entry of a log. */
  Written previous;

  /** Null unless the entry holds a client's records. */
  SimBatch batch;

  /** Whether it is a transaction's marker, and then whether it says to commit. */
  boolean marker;

  boolean commits;

  /** A marker in some history has ended this batch's transaction in that way. */
  boolean endedByCommit;

  boolean endedByAbort;

  /** In true time. */
  long appendedMillis;

  /** Its producer may rightly have been forgotten, so it may be doubled or out of order. */
  boolean afterLapse;

  boolean committed;

  /** With acks=all. */
  boolean acknowledged;

  /** Some copy of it has been damaged. */
  boolean damaged;

  /** Damage has left no copy that is sure to last. */
  boolean mayBeLost;

  /** An operator has given its records up. */
  boolean skipped;

  /** One bit for each disk that has synced it. */
  private long disks;

  private long disksAtOverride;

  Written(GroupHistory history, Entry entry) {
    this.history = history;
    this.entry = entry;
  }

  long index() {
    return entry.index();
  }

  long term() {
    return entry.term();
  }

  long endOffset() {
    return entry.position().endOffset();
  }

  long firstOffset() {
    return endOffset() - (batch != null ? batch.header.recordCount() : marker ? 1 : 0);
  }

  void storedOn(SimDisk disk) {
    disks |= 1L << disk.number;
  }

  /** A snapshot through this entry stands for it and for all before it. */
  void snapshotOn(SimDisk disk) {
    for (Written at = this; at != null && !at.isOn(disk); at = at.previous) {
      at.storedOn(disk);
    }
  }

  boolean isOn(SimDisk disk) {
    return disk != null && (disks & 1L << disk.number) != 0;
  }

  /**
   * A disk that held the log through this entry has met a later generation. Up to the log's base,
   * retention or compaction may have taken the records before that, also since an earlier override
   * that left them in this log.
   */
  void metOverrideOn(SimDisk disk, long baseIndex) {
    long bit = 1L << disk.number;
    for (Written at = this; at != null; at = at.previous) {
      at.disksAtOverride =
          at.index() > baseIndex ? at.disksAtOverride | bit : at.disksAtOverride & ~bit;
    }
  }

  boolean wasGivenUpBy(SimDisk disk) {
    return (disksAtOverride & 1L << disk.number) != 0;
  }

  boolean follows(Written ancestor) {
    Written at = this;
    while (at != null && at.index() > ancestor.index()) {
      at = at.previous;
    }
    return at == ancestor;
  }

  /** The membership in force at this entry. Every log begins with one. */
  Membership membership() {
    for (Written at = this; at != null; at = at.previous) {
      if (at.entry.kind() == Entry.Kind.MEMBERSHIP) {
        return Membership.decode(at.entry.payload());
      }
    }
    throw new Violation("a log begins with its membership", toString());
  }

  int copies() {
    return Long.bitCount(disks);
  }

  @Override
  public String toString() {
    return "%s entry %d@%d (%s, ends at offset %d)"
        .formatted(history.group, index(), term(), entry.kind(), endOffset());
  }
}
