package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.internal.StoredOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Walks the offsets, a few each tick, to remove those of deleted topics, those past their
 * retention, and groups with nothing left. A removal that fails is found again by the next walk.
 */
final class Sweep {
  static final int INTERVAL_MILLIS = 30_000;
  static final int IDLE_GROUP_MILLIS = 600_000;
  private static final int OFFSETS_IN_TICK = 2_000;
  private static final int RETRY_MILLIS = 1_000;
  private static final Reply<Long> UNHEEDED = Reply.of(index -> {}, refusal -> {});

  private final CoordinatorContext context;
  private final GroupRows rows;
  private final Ledger ledger;
  private final LiveGroups groups;
  private final Rewinds rewinds;

  /** Offsets of topics that this node does not know, which may only mean that it lags. */
  private final SortedSet<Slot> orphans = new TreeSet<>();

  private @Nullable Slot cursor;
  private long sweptVersion;
  private long nextWalkMillis = Long.MIN_VALUE;
  private long nextCheckMillis = Long.MIN_VALUE;

  Sweep(
      CoordinatorContext context,
      GroupRows rows,
      Ledger ledger,
      LiveGroups groups,
      Rewinds rewinds) {
    this.context = context;
    this.rows = rows;
    this.ledger = ledger;
    this.groups = groups;
    this.rewinds = rewinds;
  }

  /** Also called for each commit as it is applied, since it may have crossed the last walk. */
  void inspect(Slot slot, StoredOffset offset) {
    if (context.topic(slot.topicId()) == null) {
      orphans.add(slot);
    } else {
      rewinds.current(slot, offset);
    }
  }

  void tick() {
    long now = context.nowMillis();
    if (cursor == null && (now >= nextWalkMillis || context.metadataVersion() != sweptVersion)) {
      sweptVersion = context.metadataVersion();
      nextWalkMillis = now + INTERVAL_MILLIS;
      cursor = Slot.firstOf("");
      removeIdleGroups();
    }
    if (cursor != null) {
      walkFrom(cursor);
    }
    if (!orphans.isEmpty() && now >= nextCheckMillis) {
      checkOrphans();
    }
  }

  private void walkFrom(Slot start) {
    OptionalLong retention = context.settings().offsetsRetentionMillis();
    List<Slot> expired = new ArrayList<>();
    int left = OFFSETS_IN_TICK;
    cursor = null;
    for (Map.Entry<Slot, StoredOffset> entry : rows.offsetsAfter(start).entrySet()) {
      inspect(entry.getKey(), entry.getValue());
      if (retention.isPresent()
          && isUnusedFor(retention.getAsLong(), entry.getKey(), entry.getValue())) {
        expired.add(entry.getKey());
      }
      if (--left == 0) {
        cursor = entry.getKey();
        break;
      }
    }
    remove(expired);
  }

  private boolean isUnusedFor(long millis, Slot slot, StoredOffset offset) {
    Group group = groups.find(slot.group());
    long before = context.logTimeMillis() - millis;
    return offset.getCommittedMs() <= before
        && (group == null || isEmptySince(before, group))
        && !ledger.isBeingWritten(slot);
  }

  private void removeIdleGroups() {
    long before = context.logTimeMillis() - IDLE_GROUP_MILLIS;
    groups.all().stream()
        .filter(group -> isEmptySince(before, group) && rows.offsetsOf(group.name()).isEmpty())
        .limit(OFFSETS_IN_TICK)
        .forEach(group -> groups.delete(group.name(), List.of(), UNHEEDED));
  }

  private static boolean isEmptySince(long millis, Group group) {
    return group.state() == GroupState.EMPTY
        && group.roster().invitations() == 0
        && group.emptySinceMillis() <= millis;
  }

  /** Each topic existed when its offset was written, so its absence after a refresh is final. */
  private void checkOrphans() {
    List<Slot> suspects = orphans.stream().limit(OFFSETS_IN_TICK).toList();
    nextCheckMillis = Long.MAX_VALUE;
    context.refreshMetadata(
        Reply.of(
            version -> {
              nextCheckMillis = Long.MIN_VALUE;
              suspects.forEach(orphans::remove);
              remove(
                  suspects.stream().filter(slot -> context.topic(slot.topicId()) == null).toList());
            },
            refusal -> nextCheckMillis = context.nowMillis() + RETRY_MILLIS));
  }

  private void remove(List<Slot> slots) {
    if (!slots.isEmpty()) {
      ledger.remove(slots, null, UNHEEDED);
    }
  }
}
