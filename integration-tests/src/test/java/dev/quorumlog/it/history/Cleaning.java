package dev.quorumlog.it.history;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Read;
import dev.quorumlog.it.history.Event.Stored;
import dev.quorumlog.it.history.Event.Write;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * What retention or compaction was allowed to remove from one partition. It is worked out from the
 * clients' own writes, and nothing that a broker says of its start or its size is believed.
 */
final class Cleaning {
  /** More than a record takes beside its value, even in a batch of its own. */
  static final int OVERHEAD_BYTES = 150;

  private static final long EVER = Long.MAX_VALUE;

  private final Event.Cleaned policy;
  private final Map<String, Integer> valueBytes;
  private final int largestValueBytes;
  private final Map<String, List<Write>> writesByKey;

  /** Each offset's write, by the final log, or else by a read, or else by its acknowledgement. */
  private final NavigableMap<Long, Write> byOffset = new TreeMap<>();

  private final NavigableMap<Long, Stored> kept = new TreeMap<>();
  private final Map<String, Long> lastKeptByKey = new HashMap<>();
  private final Map<String, Long> lastOffsetByValue = new HashMap<>();
  private final Map<Long, Long> retainedFromByTime = new HashMap<>();

  /** Writes that may have taken an offset at which no client ever saw them. */
  private long unplaced;

  Cleaning(Event.Cleaned policy, History history) {
    this.policy = policy;
    valueBytes =
        history.all(Event.Producer.class).stream()
            .collect(toMap(Event.Producer::name, Event.Producer::valueBytes));
    largestValueBytes = Collections.max(valueBytes.values());
    Partition partition = policy.partition();
    Map<String, Write> writes =
        history.all(Write.class).stream()
            .filter(w -> w.partition().equals(partition) && w.outcome() != Outcome.REFUSED)
            .collect(toMap(Write::value, write -> write));
    writesByKey = writes.values().stream().collect(groupingBy(write -> Keys.of(write.value())));
    for (Write write : writes.values()) {
      if (write.isPromised()) {
        place(write.offset(), write);
      } else {
        unplaced++;
      }
    }
    for (Read read : history.all(Read.class)) {
      if (read.partition().equals(partition)) {
        place(read.offset(), writes.get(read.value()));
      }
    }
    for (Stored record : history.all(Stored.class)) {
      if (record.partition().equals(partition)) {
        place(record.offset(), writes.get(record.value()));
        kept.put(record.offset(), record);
        lastKeptByKey.merge(Keys.of(record.value()), record.offset(), Math::max);
      }
    }
  }

  private void place(long offset, Write write) {
    if (write != null) {
      byOffset.put(offset, write);
      lastOffsetByValue.merge(write.value(), offset, Math::max);
    }
  }

  /** The records that are rightly gone, so that they can be checked as if they were still there. */
  List<Stored> removed() {
    List<Stored> removed = new ArrayList<>();
    byOffset.forEach(
        (offset, write) -> {
          if (mayBeGone(offset, EVER)) {
            removed.add(new Stored(policy.partition(), offset, write.value()));
          }
        });
    return removed;
  }

  /** Whether a record that no client saw may have been removed here. Ask once for each offset. */
  boolean explainsGap(long offset) {
    return !byOffset.containsKey(offset) && mayBeGone(offset, EVER) && unplaced-- > 0;
  }

  /** Whether the record at an offset may have been removed by that time. */
  boolean mayBeGone(long offset, long micros) {
    if (kept.isEmpty() || kept.containsKey(offset)) {
      return false;
    }
    return (policy.compacted() && isSuperseded(offset, micros))
        || (policy.retentionBytes() >= 0
            && offset < kept.firstKey()
            && offset < retainedFromByTime.computeIfAbsent(micros, this::retainedFrom));
  }

  private boolean isSuperseded(long offset, long micros) {
    Write write = byOffset.get(offset);
    if (write == null) {
      return true;
    }
    String key = Keys.of(write.value());
    return lastKeptByKey.getOrDefault(key, -1L) > offset
        && writesByKey.get(key).stream()
            .anyMatch(later -> later.startMicros() <= micros && mayFollow(later, write, offset));
  }

  /** An {@code acks=1} write may be stored twice, and so follow itself. */
  private boolean mayFollow(Write later, Write write, long offset) {
    return (later == write && !write.durable())
        || lastOffsetByValue.getOrDefault(later.value(), Long.MAX_VALUE) > offset;
  }

  /** A record may go only once those after it fill {@code retention.bytes}. */
  private long retainedFrom(long micros) {
    long offset = byOffset.isEmpty() ? -1 : byOffset.lastKey();
    long bytes = 0;
    for (; offset >= 0 && bytes < policy.retentionBytes(); offset--) {
      Write write = byOffset.get(offset);
      if (write == null) {
        bytes += bytes > 0 ? largestValueBytes + OVERHEAD_BYTES : 0;
      } else if (write.startMicros() <= micros) {
        bytes += valueBytes.get(write.producer()) + OVERHEAD_BYTES;
      }
    }
    return offset + 1;
  }
}
