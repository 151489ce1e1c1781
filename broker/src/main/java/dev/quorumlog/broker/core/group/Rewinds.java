package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.group.CoordinatorContext.Cut;
import dev.quorumlog.internal.StoredOffset;
import java.util.Comparator;
import java.util.List;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Moves offsets back to the cut of an unclean election, so that no group skips the records that
 * were written after it. The group is reported before its row is rewritten: until then the row
 * itself tells the next coordinator that a report is due.
 */
final class Rewinds {
  private static final int GROUPS_IN_REPORT = 500;
  private static final int REPORTS_AT_ONCE = 16;
  private static final int RETRY_MILLIS = 1_000;

  private record Election(long topicId, int partition, int generation) {}

  private final CoordinatorContext context;
  private final GroupRows rows;
  private final Ledger ledger;
  private final SortedMap<Election, SortedSet<String>> unreported =
      new TreeMap<>(
          Comparator.comparingLong(Election::topicId)
              .thenComparingInt(Election::partition)
              .thenComparingInt(Election::generation));
  private int reporting;
  private long retryMillis = Long.MIN_VALUE;

  Rewinds(CoordinatorContext context, GroupRows rows, Ledger ledger) {
    this.context = context;
    this.rows = rows;
    this.ledger = ledger;
  }

  /** The offset as it stands after every cut. If that differs, a report and a rewrite follow. */
  StoredOffset current(Slot slot, StoredOffset stored) {
    StoredOffset offset = stored;
    for (Cut cut = nextCut(slot, offset); cut != null; cut = nextCut(slot, offset)) {
      unreported
          .computeIfAbsent(
              new Election(slot.topicId(), slot.partition(), cut.generation()),
              election -> new TreeSet<>())
          .add(slot.group());
      offset = movedTo(cut, offset);
    }
    return offset;
  }

  void tick() {
    if (unreported.isEmpty() || reporting > 0 || context.nowMillis() < retryMillis) {
      return;
    }
    unreported.keySet().removeIf(election -> context.topic(election.topicId()) == null);
    unreported.keySet().stream().limit(REPORTS_AT_ONCE).toList().forEach(this::report);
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
    SortedMap<Slot, StoredOffset> moved = new TreeMap<>();
    for (String group : groups) {
      Slot slot = new Slot(group, election.topicId(), election.partition());
      StoredOffset offset = rows.offset(slot);
      // A commit on its way is newer than this row, and is looked at when it is applied.
      if (offset == null || ledger.isBeingWritten(slot)) {
        continue;
      }
      Cut cut = nextCut(slot, offset);
      if (cut != null && cut.generation() == election.generation()) {
        moved.put(slot, movedTo(cut, offset));
      }
    }
    if (!moved.isEmpty()) {
      // If this fails, fetches still see the cut, and the next sweep finds the rows again.
      ledger.putOffsets(moved, Reply.of(index -> {}, refusal -> {}));
    }
  }

  /** The first cut that moves the offset, lowered to where it moves it. */
  private @Nullable Cut nextCut(Slot slot, StoredOffset offset) {
    for (Cut cut : context.cuts(slot.topicId(), slot.partition())) {
      boolean oldHistory =
          offset.hasLeaderEpoch()
              ? offset.getLeaderEpoch() < cut.firstLeaderEpoch()
              : offset.getLogGeneration() < cut.generation();
      if (oldHistory) {
        long shared = context.sharedEnd(slot.topicId(), slot.partition(), cut, offset);
        if (offset.getOffset() > shared) {
          return new Cut(cut.generation(), cut.firstLeaderEpoch(), shared);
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
