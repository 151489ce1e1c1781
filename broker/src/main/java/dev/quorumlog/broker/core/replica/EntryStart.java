package dev.quorumlog.broker.core.replica;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.records.BatchHeader;

/** A log's totals just before an entry. The entry's head is enough to tell them. */
public final class EntryStart {
  private EntryStart() {}

  /** The offset of the entry's first record, or of the next record if it has none. */
  public static long offset(Entry head) {
    return head.kind() == Entry.Kind.RECORDS
        ? BatchHeader.of(head.payload()).baseOffset()
        : head.position().endOffset();
  }

  public static long bytes(Entry head) {
    int own = head.kind() == Entry.Kind.RECORDS ? BatchHeader.of(head.payload()).sizeBytes() : 0;
    return head.position().totalBytes() - own;
  }

  /** The two times may be the entry's own, since they only have to be upper bounds. */
  static Position position(Entry head) {
    Position at = head.position();
    return new Position(offset(head), bytes(head), at.maxTimestamp(), at.appendedAtMillis());
  }
}
