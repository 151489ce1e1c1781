package dev.quorumlog.store;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;

/**
 * One change to a store. A slot is a log of entries by index, which may have gaps, and a map of
 * rows. Slots need no creating, and the number of a dropped slot is never used again.
 */
public sealed interface Change {
  /** The slot that changes. */
  long slot();

  /**
   * Stores an entry at its index, in place of any that is there.
   *
   * @param willBeRead whether it is worth a copy in the page cache, as a leader's entry is
   */
  record PutEntry(long slot, Entry entry, boolean willBeRead) implements Change {
    public PutEntry(long slot, Entry entry) {
      this(slot, entry, false);
    }
  }

  /**
   * Stores an entry without its payload, so that it reads as damaged until it is put again. Only a
   * cluster of replicated format 2 may do so.
   */
  record PutDamagedEntry(long slot, DamagedEntry entry) implements Change {}

  /** Removes one entry, as compaction does. */
  record RemoveEntry(long slot, long index) implements Change {}

  /** Removes the end of a log: the entries from {@code firstIndex} through {@code lastIndex}. */
  record TruncateSuffix(long slot, long firstIndex, long lastIndex) implements Change {}

  /** Removes every entry below {@code firstKeptIndex}; none is ever put there again. */
  record TruncatePrefix(long slot, long firstKeptIndex) implements Change {}

  /** Copies entries that an earlier write has stored in {@code source}, damaged or not. */
  record CopyEntries(long slot, long source, long firstIndex, long lastIndex) implements Change {}

  /** Sets a row. */
  record PutRow(long slot, String key, ByteString value) implements Change {}

  /** Removes a row. */
  record RemoveRow(long slot, String key) implements Change {}

  /** Removes a slot's entries and rows. */
  record DropSlot(long slot) implements Change {}
}
