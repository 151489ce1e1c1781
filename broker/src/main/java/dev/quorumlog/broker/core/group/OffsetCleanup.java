package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.GroupType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Scans the offsets, a few each tick, to remove those of deleted topics, those past their
 * retention, and groups with nothing left. A removal that fails is found again by the next scan.
 */
final class OffsetCleanup {
  static final int INTERVAL_MILLIS = 30_000;
  static final int IDLE_GROUP_MILLIS = 600_000;
  private static final int OFFSETS_IN_TICK = 2_000;
  private static final int RETRY_MILLIS = 1_000;

  private final GroupContext context;
  private final GroupRows rows;
  private final Term term;
  private final LiveGroups groups;
  private final Rewinds rewinds;

  /** Offsets of topics that this node does not know, which may only mean that it lags. */
  private final SortedSet<OffsetKey> orphans = new TreeSet<>();

  private @Nullable OffsetKey cursor;
  private long scannedVersion;
  private long nextScanMillis = Long.MIN_VALUE;
  private long nextCheckMillis = Long.MIN_VALUE;

  OffsetCleanup(
      GroupContext context, GroupRows rows, Term term, LiveGroups groups, Rewinds rewinds) {
    this.context = context;
    this.rows = rows;
    this.term = term;
    this.groups = groups;
    this.rewinds = rewinds;
  }

  /** A commit may have crossed the last scan. */
  void applied(Row row) {
    if (row.key().startsWith(OffsetKey.PREFIX)) {
      OffsetKey key = OffsetKey.parse(row.key());
      Optional.ofNullable(rows.offset(key)).ifPresent(offset -> inspect(key, offset));
    }
  }

  private void inspect(OffsetKey key, StoredOffset offset) {
    if (context.topic(key.topicId()) == null) {
      orphans.add(key);
    } else {
      rewinds.current(key, offset);
    }
  }

  void tick() {
    long now = context.nowMillis();
    if (cursor == null && (now >= nextScanMillis || context.metadataVersion() != scannedVersion)) {
      scannedVersion = context.metadataVersion();
      nextScanMillis = now + INTERVAL_MILLIS;
      cursor = OffsetKey.firstOf("");
      removeIdleGroups();
    }
    if (cursor != null) {
      scanFrom(cursor);
    }
    if (!orphans.isEmpty() && now >= nextCheckMillis) {
      checkOrphans();
    }
  }

  private void scanFrom(OffsetKey start) {
    OptionalLong retention = context.settings().offsetsRetentionMillis();
    List<OffsetKey> expired = new ArrayList<>();
    int left = OFFSETS_IN_TICK;
    cursor = null;
    for (Map.Entry<OffsetKey, StoredOffset> entry : rows.offsetsAfter(start).entrySet()) {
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

  private boolean isUnusedFor(long millis, OffsetKey key, StoredOffset offset) {
    LiveGroup group = groups.find(key.group());
    long before = context.logTimeMillis() - millis;
    return offset.getCommittedMs() <= before
        && (group == null || group.isEmptySince(before))
        && term.pending(key.encode()) == null;
  }

  private void removeIdleGroups() {
    long before = context.logTimeMillis() - IDLE_GROUP_MILLIS;
    groups.all().stream()
        .filter(group -> group.type() != GroupType.GROUP_TYPE_SHARE)
        .filter(group -> group.isEmptySince(before) && rows.offsetsOf(group.name()).isEmpty())
        .limit(OFFSETS_IN_TICK)
        .map(group -> groups.delete(group.name(), List.of()))
        .forEach(
            result ->
                term.write(
                    result.rows(), Reply.of(index -> result.onStored().run(), refusal -> {})));
  }

  /** Each topic existed when its offset was written, so its absence after a refresh is final. */
  private void checkOrphans() {
    List<OffsetKey> suspects = orphans.stream().limit(OFFSETS_IN_TICK).toList();
    nextCheckMillis = Long.MAX_VALUE;
    context.refreshMetadata(
        Reply.of(
            version -> {
              nextCheckMillis = Long.MIN_VALUE;
              suspects.forEach(orphans::remove);
              remove(
                  suspects.stream().filter(key -> context.topic(key.topicId()) == null).toList());
            },
            refusal -> nextCheckMillis = context.nowMillis() + RETRY_MILLIS));
  }

  private void remove(List<OffsetKey> keys) {
    term.tryWrite(keys.stream().map(OffsetKey::remove).toList());
  }
}
