package dev.quorumlog.raft;

import com.google.common.collect.ImmutableSortedMap;
import com.google.protobuf.ByteString;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A replica's disk. Changes reach it in order, and those made for one input arrive all or none. No
 * callback runs before the method that took it has returned.
 */
public interface RaftStorage {
  void append(Entry entry);

  /** Removes the log's end. */
  void truncate(long firstIndex, long lastIndex);

  /** Stores {@link Raft#takeHardState} as it stands when the changes so far are written. */
  void saveHardState();

  void saveOutline(LogOutline outline);

  /** Runs a task once every change so far is on disk. Tasks run in the order given. */
  void afterSync(Runnable task);

  /**
   * Reads entries that are on disk, up to about {@code maxBytes}. One that cannot be repaired comes
   * damaged. With none, the caller is to ask again.
   */
  void load(long firstIndex, long lastIndex, int maxBytes, Consumer<List<Entry>> then);

  /** Starts reading a snapshot, for a follower that needs entries from before the base. */
  Snapshot openSnapshot();

  /** Stores part of a snapshot beside the log. Part 0 replaces whatever was staged before. */
  void stage(RaftMessage.SnapshotPart part);

  /** Drops what is staged, if anything. */
  void dropStaged();

  /** Swaps the staged snapshot in for the log and the state machine. */
  void installStaged(LogBase base);

  /** Works out how to give up the entries after an index, which a newer generation lacks. */
  void planDiscard(long commonIndex, Consumer<Discard> then);

  /** A snapshot being read. */
  interface Snapshot {
    /** One part; {@code base} is set on the last. */
    record Part(
        List<Entry> entries, ImmutableSortedMap<String, ByteString> rows, @Nullable LogBase base) {}

    void next(int maxBytes, Consumer<Part> then);

    default void close() {}
  }

  /** How to give up the end of a log. */
  interface Discard {
    /** The position at the common index; null if the state machine cannot go back that far. */
    @Nullable Position rewindTo();

    /** Keeps a copy of what is about to go. */
    void quarantine(int toGeneration);

    /** Takes the state machine back to the common index. */
    void rewind();
  }
}
