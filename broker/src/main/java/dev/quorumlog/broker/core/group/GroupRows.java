package dev.quorumlog.broker.core.group;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredGroup;
import dev.quorumlog.internal.StoredOffset;
import java.util.Collections;
import java.util.NavigableMap;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The committed rows of one offsets partition, decoded. Every replica has the same. */
final class GroupRows {
  static final int VERSION = 1;
  private static final String GROUP_PREFIX = "g/";

  private final SortedMap<String, StoredGroup> groups = new TreeMap<>();
  private final NavigableMap<Slot, StoredOffset> offsets = new TreeMap<>();
  private long offsetBytes;

  static Row groupRow(String group, @Nullable StoredGroup value) {
    return new Row(GROUP_PREFIX + group, value == null ? null : value.toByteString());
  }

  /** What an offset counts toward {@link Limits#OFFSET_BYTES}. */
  static long sizeOf(Slot slot, @Nullable StoredOffset offset) {
    return offset == null
        ? 0
        : (long) Limits.OVERHEAD_BYTES + slot.group().length() + offset.getMetadata().length();
  }

  /** Takes in one change, and returns its slot if it was to an offset. */
  @Nullable Slot apply(Row row) {
    String key = row.key();
    try {
      if (key.startsWith(Slot.KEY_PREFIX)) {
        Slot slot = Slot.ofKey(key);
        applyOffset(slot, row.value());
        return slot;
      }
      if (key.startsWith(GROUP_PREFIX)) {
        applyGroup(key.substring(GROUP_PREFIX.length()), row.value());
        return null;
      }
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException("The row " + Refusals.quote(key) + " is malformed.", e);
    }
    throw new IllegalStateException(
        "The row " + Refusals.quote(key) + " is of a kind that this release does not know.");
  }

  long lastStampMillis() {
    return LongStream.concat(
            offsets.values().stream().mapToLong(StoredOffset::getCommittedMs),
            groups.values().stream().mapToLong(StoredGroup::getEmptySinceMs))
        .max()
        .orElse(0);
  }

  SortedMap<String, StoredGroup> groups() {
    return Collections.unmodifiableSortedMap(groups);
  }

  @Nullable StoredOffset offset(Slot slot) {
    return offsets.get(slot);
  }

  SortedMap<Slot, StoredOffset> offsetsOf(String group) {
    return offsets.subMap(Slot.firstOf(group), true, Slot.lastOf(group), true);
  }

  SortedMap<Slot, StoredOffset> offsetsAfter(Slot slot) {
    return offsets.tailMap(slot, false);
  }

  SortedSet<String> groupsWithOffsets() {
    SortedSet<String> names = new TreeSet<>();
    Slot next = offsets.higherKey(Slot.firstOf(""));
    while (next != null) {
      names.add(next.group());
      next = offsets.higherKey(Slot.lastOf(next.group()));
    }
    return names;
  }

  long offsetBytes() {
    return offsetBytes;
  }

  private void applyOffset(Slot slot, @Nullable ByteString value)
      throws InvalidProtocolBufferException {
    if (value == null) {
      offsetBytes -= sizeOf(slot, offsets.remove(slot));
      return;
    }
    StoredOffset offset = StoredOffset.parseFrom(value);
    checkVersion(offset.getVersion());
    offsetBytes += sizeOf(slot, offset) - sizeOf(slot, offsets.put(slot, offset));
  }

  private void applyGroup(String name, @Nullable ByteString value)
      throws InvalidProtocolBufferException {
    if (value == null) {
      groups.remove(name);
      return;
    }
    StoredGroup group = StoredGroup.parseFrom(value);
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
