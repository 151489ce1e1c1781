package dev.quorumlog.broker.core.group;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.broker.core.table.TableState;
import dev.quorumlog.internal.StoredAssignedMember;
import dev.quorumlog.internal.StoredGroup;
import dev.quorumlog.internal.StoredOffset;
import java.util.Collections;
import java.util.List;
import java.util.NavigableMap;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The committed rows of one offsets partition, decoded. Every replica has the same. */
final class GroupRows implements TableState {
  static final int VERSION = 1;
  private static final String GROUP_PREFIX = "g/";

  private final SortedMap<String, StoredGroup> groups = new TreeMap<>();
  private final NavigableMap<OffsetKey, StoredOffset> offsets = new TreeMap<>();

  /** By their keys. Only a leader needs them decoded. */
  private final NavigableMap<String, ByteString> members = new TreeMap<>();

  private final StagedRows staged = new StagedRows();
  private final DeliveryState deliveries;
  private long offsetBytes;

  GroupRows(DeliveryState deliveries) {
    this.deliveries = deliveries;
  }

  static String groupKey(String group) {
    return GROUP_PREFIX + group;
  }

  static Row groupRow(String group, @Nullable StoredGroup value) {
    return new Row(groupKey(group), value == null ? null : value.toByteString());
  }

  /** What an offset counts toward {@link Limits#OFFSET_BYTES}. */
  static long sizeOf(OffsetKey key, @Nullable StoredOffset offset) {
    return offset == null
        ? 0
        : (long) Limits.OVERHEAD_BYTES + key.group().length() + offset.getMetadata().length();
  }

  @Override
  public void apply(List<Row> rows) {
    for (Row row : rows) {
      String key = row.key();
      if (key.startsWith(OffsetKey.PREFIX)) {
        applyOffset(OffsetKey.parse(key), row.value());
      } else if (AssignedMember.isKey(key)) {
        members.compute(key, (same, old) -> row.value());
      } else if (key.startsWith(StagedRows.PREFIX)) {
        staged.apply(row);
      } else if (key.startsWith(DeliveryState.PREFIX)) {
        deliveries.apply(row);
      } else if (key.startsWith(GROUP_PREFIX)) {
        applyGroup(key.substring(GROUP_PREFIX.length()), row.value());
      } else {
        throw new IllegalStateException(
            "The row " + Refusals.quote(key) + " is of a kind that this release does not know.");
      }
    }
  }

  @Override
  public long lastStampMillis() {
    return LongStream.concat(
            offsets.values().stream().mapToLong(StoredOffset::getCommittedMs),
            groups.values().stream().mapToLong(StoredGroup::getEmptySinceMs))
        .max()
        .orElse(0);
  }

  DeliveryState deliveries() {
    return deliveries;
  }

  SortedMap<String, StoredGroup> groups() {
    return Collections.unmodifiableSortedMap(groups);
  }

  /** The members of a group whose coordinator assigns. */
  List<StoredAssignedMember> membersOf(String group) {
    String prefix = AssignedMember.keyPrefix(group);
    return members.tailMap(prefix).entrySet().stream()
        .takeWhile(row -> row.getKey().startsWith(prefix))
        .map(row -> Stored.parse(StoredAssignedMember.parser(), row.getValue()))
        .toList();
  }

  @Nullable StoredOffset offset(OffsetKey key) {
    return offsets.get(key);
  }

  SortedMap<OffsetKey, StoredOffset> offsetsOf(String group) {
    return offsets.subMap(OffsetKey.firstOf(group), true, OffsetKey.lastOf(group), true);
  }

  SortedMap<OffsetKey, StoredOffset> offsetsAfter(OffsetKey key) {
    return offsets.tailMap(key, false);
  }

  SortedSet<String> groupsWithOffsets() {
    SortedSet<String> names = new TreeSet<>();
    OffsetKey next = offsets.higherKey(OffsetKey.firstOf(""));
    while (next != null) {
      names.add(next.group());
      next = offsets.higherKey(OffsetKey.lastOf(next.group()));
    }
    return names;
  }

  StagedRows staged() {
    return staged;
  }

  long offsetBytes() {
    return offsetBytes;
  }

  private void applyOffset(OffsetKey key, @Nullable ByteString value) {
    if (value == null) {
      offsetBytes -= sizeOf(key, offsets.remove(key));
      return;
    }
    StoredOffset offset = Stored.parse(StoredOffset.parser(), value);
    checkVersion(offset.getVersion());
    offsetBytes += sizeOf(key, offset) - sizeOf(key, offsets.put(key, offset));
  }

  private void applyGroup(String name, @Nullable ByteString value) {
    if (value == null) {
      groups.remove(name);
      return;
    }
    StoredGroup group = Stored.parse(StoredGroup.parser(), value);
    checkVersion(group.getVersion());
    groups.put(name, group);
  }

  private static void checkVersion(int version) {
    if (version > VERSION) {
      throw new IllegalStateException(
          "A consumer group is stored in format %d, but this release reads up to %d. Upgrade it."
              .formatted(version, VERSION));
    }
  }
}
