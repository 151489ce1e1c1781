package dev.quorumlog.broker.service.consumer;

import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.SubscribeResponse.Missed;
import dev.quorumlog.v1.TopicPartition;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The offsets that a hosted consumer has passed without handing out a record. */
final class Skips {
  /** Deleted before they were read. Each stays until a page has told of it. */
  private final Map<TopicPartition, Missed> missed = new HashMap<>();

  /** Where compaction has left no record between the last one handed out and the cursor. */
  private final Set<TopicPartition> pastGap = new HashSet<>();

  void clear() {
    missed.clear();
    pastGap.clear();
  }

  void forget(Cursor cursor) {
    missed.remove(cursor.partition);
    pastGap.remove(cursor.partition);
  }

  /** The cursor's offset is out of range, and another is about to be looked up. */
  void outOfRange(Cursor cursor) {
    missed.putIfAbsent(cursor.partition, Missed.newBuilder().setFirstOffset(cursor.offset).build());
    pastGap.remove(cursor.partition);
  }

  /** A look-up has ended. One that went back has missed nothing. */
  void located(Cursor cursor) {
    if (cursor.offset != Cursor.UNKNOWN) {
      missed.computeIfPresent(
          cursor.partition,
          (partition, range) ->
              cursor.offset > range.getFirstOffset()
                  ? range.toBuilder().setEndOffset(cursor.offset).build()
                  : null);
    }
  }

  void advanced(Cursor cursor, FetchResponse fetched) {
    int count = fetched.getRecordsCount();
    if (count == 0 || fetched.getRecords(count - 1).getOffset() + 1 < cursor.offset) {
      pastGap.add(cursor.partition);
    } else {
      pastGap.remove(cursor.partition);
    }
  }

  @Nullable Missed takeMissed(Cursor cursor) {
    return missed.remove(cursor.partition);
  }

  /**
   * Whether, for the first time, only a gap lies between the client's commit and the cursor. Missed
   * offsets stay uncommitted until the client has heard of them.
   */
  boolean takeGap(Cursor cursor) {
    return cursor.offset != Cursor.UNKNOWN
        && cursor.uncommitted == Cursor.UNKNOWN
        && !missed.containsKey(cursor.partition)
        && pastGap.remove(cursor.partition);
  }
}
