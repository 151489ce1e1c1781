package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.group.GroupContext.Cut;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Moves offsets back to the cut of an unclean election, so that no group skips the records that
 * were written after it. The group is reported before its row is rewritten: until then the row
 * itself tells the next coordinator that a report is due.
 *
 * <p>A client that commits no leader epoch may be unable to hear of a truncation, and read on from
 * a position that the cut has overtaken. So when such an offset moves back, the members from before
 * the cut are removed. Every client then joins anew, and starts from the committed offsets. A
 * rebalance alone would not do, since a cooperative member keeps its positions through one.
 */
final class Rewinds {
  private static final int GROUPS_IN_REPORT = 500;
  private static final int REPORTS_AT_ONCE = 16;
  private static final int RETRY_MILLIS = 1_000;

  private record Election(long topicId, int partition, int generation) {}

  private final GroupContext context;
  private final GroupRows rows;
  private final Term term;
  private final LiveGroups liveGroups;
  private final NavigableMap<String, Cut> toFence = new TreeMap<>();
  private final SortedMap<Election, SortedSet<String>> unreported =
      new TreeMap<>(
          Comparator.comparingLong(Election::topicId)
              .thenComparingInt(Election::partition)
              .thenComparingInt(Election::generation));
  private int reporting;
  private long retryMillis = Long.MIN_VALUE;

  Rewinds(GroupContext context, GroupRows rows, Term term, LiveGroups liveGroups) {
    this.context = context;
    this.rows = rows;
    this.term = term;
    this.liveGroups = liveGroups;
  }

  /** The offset as it stands after every cut. If that differs, a report and a rewrite follow. */
  StoredOffset current(OffsetKey key, StoredOffset stored) {
    StoredOffset offset = stored;
    for (Cut cut = nextCut(key, offset); cut != null; cut = nextCut(key, offset)) {
      unreported
          .computeIfAbsent(
              new Election(key.topicId(), key.partition(), cut.generation()),
              election -> new TreeSet<>())
          .add(key.group());
      if (!stored.hasLeaderEpoch()) {
        toFence.merge(
            key.group(), cut, BinaryOperator.maxBy(Comparator.comparingLong(Cut::timeMillis)));
      }
      offset = movedTo(cut, offset);
    }
    return offset;
  }

  void tick() {
    while (!toFence.isEmpty()) {
      Map.Entry<String, Cut> next = toFence.pollFirstEntry();
      fence(next.getKey(), next.getValue());
    }
    if (unreported.isEmpty() || reporting > 0 || context.nowMillis() < retryMillis) {
      return;
    }
    unreported.keySet().removeIf(election -> context.topic(election.topicId()) == null);
    unreported.keySet().stream().limit(REPORTS_AT_ONCE).toList().forEach(this::report);
  }

  private void fence(String name, Cut cut) {
    LiveGroup group = liveGroups.find(name);
    if (group != null) {
      group.removeIf(cut::isAfter);
    }
  }

  private void report(Election election) {
    SortedSet<String> waiting = unreported.getOrDefault(election, new TreeSet<>());
    List<String> groups = waiting.stream().limit(GROUPS_IN_REPORT).toList();
    reporting++;
    context.reportRewound(
        election.topicId(),
        election.partition(),
        election.generation(),
        groups,
        Reply.of(
            done -> {
              reporting--;
              groups.forEach(waiting::remove);
              if (waiting.isEmpty()) {
                unreported.remove(election);
              }
              rewrite(election, groups);
            },
            refusal -> {
              reporting--;
              retryMillis = context.nowMillis() + RETRY_MILLIS;
            }));
  }

  private void rewrite(Election election, List<String> groups) {
    List<Row> moved = new ArrayList<>();
    for (String group : groups) {
      OffsetKey key = new OffsetKey(group, election.topicId(), election.partition());
      StoredOffset offset = rows.offset(key);
      // A commit on its way is newer than this row, and is looked at when it is applied.
      if (offset == null || term.pending(key.encode()) != null) {
        continue;
      }
      Cut cut = nextCut(key, offset);
      if (cut != null && cut.generation() == election.generation()) {
        moved.add(key.put(movedTo(cut, offset)));
      }
    }
    // If this fails, fetches still see the cut, and the next scan finds the rows again.
    term.tryWrite(moved);
  }

  /** The first cut that moves the offset, lowered to where it moves it. */
  private @Nullable Cut nextCut(OffsetKey key, StoredOffset offset) {
    for (Cut cut : context.cuts(key.topicId(), key.partition())) {
      if (cut.isAfter(offset)) {
        long shared = context.sharedEnd(key.topicId(), key.partition(), cut, offset);
        if (offset.getOffset() > shared) {
          return new Cut(cut.generation(), cut.firstLeaderEpoch(), shared, cut.timeMillis());
        }
      }
    }
    return null;
  }

  /** The epoch was that of a record which is gone, so it goes too. */
  private static StoredOffset movedTo(Cut cut, StoredOffset offset) {
    return offset.toBuilder()
        .setOffset(cut.offset())
        .clearLeaderEpoch()
        .setLogGeneration(cut.generation())
        .build();
  }
}
