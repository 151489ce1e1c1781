package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.Position;
import dev.quorumlog.raft.RaftStorage;
import dev.quorumlog.store.StoreReader;
import java.util.NavigableMap;
import java.util.function.Function;

/** What a replica's committed entries mean: a partition or a table. It keeps rows in its slot. */
public interface StateMachine {
  /** Makes a state machine. It must not use the replica's Raft until the first flush. */
  @FunctionalInterface
  interface Factory {
    StateMachine create(Replica replica, StoredReplica saved);
  }

  long appliedIndex();

  /** The offset after the last applied record. */
  default long endOffset() {
    return 0;
  }

  /** The latest {@link LogClock} time in what it has applied; 0 if there is none. */
  long lastStampMillis();

  /** About how much disk its records take. Tables have none, and no full disk holds them back. */
  default long recordBytes() {
    return 0;
  }

  /**
   * Takes the next committed entry. One of a kind that it does not know changes nothing, and gives
   * false.
   */
  boolean apply(Entry entry);

  /** Called at the end of each of the replica's flushes. */
  void flush(long now);

  /** The replica leads, and has applied all that was committed before. */
  void lead(Leadership leadership);

  void resign();

  RaftStorage.Snapshot openSnapshot();

  /** Starts again from a snapshot, whose rows are in the replica's slot. */
  void restore(LogBase base, NavigableMap<String, ByteString> rows);

  /** Whether it can undo the entries after an index that is at or above the log's base. */
  boolean canRewindTo(long index, Position position);

  /** Undoes any applied entries after an index. */
  default void rewindTo(long index, Position position) {}

  /** Plans a read that gives what a quarantine's record should say of entries, beyond offsets. */
  default Function<StoreReader, QuarantineRecord> describeLoss(LogRange discarded) {
    return store -> QuarantineRecord.getDefaultInstance();
  }

  RepairRules repairRules();

  /** The replica is being deleted. */
  default void close() {}
}
