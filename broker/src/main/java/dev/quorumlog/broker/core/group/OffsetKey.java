package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredOffset;

/** The place of one committed offset. A topic made again has another id, so it starts afresh. */
record OffsetKey(String group, long topicId, int partition) implements Comparable<OffsetKey> {
  static final String PREFIX = "o/";

  static OffsetKey firstOf(String group) {
    return new OffsetKey(group, Long.MIN_VALUE, Integer.MIN_VALUE);
  }

  static OffsetKey lastOf(String group) {
    return new OffsetKey(group, Long.MAX_VALUE, Integer.MAX_VALUE);
  }

  /** Reads from the right, since a group id may hold slashes. */
  static OffsetKey parse(String key) {
    int partitionAt = key.lastIndexOf('/');
    int topicAt = key.lastIndexOf('/', partitionAt - 1);
    return new OffsetKey(
        key.substring(PREFIX.length(), topicAt),
        Long.parseUnsignedLong(key, topicAt + 1, partitionAt, 16),
        Integer.parseInt(key, partitionAt + 1, key.length(), 10));
  }

  String encode() {
    return PREFIX + group + '/' + Long.toHexString(topicId) + '/' + partition;
  }

  Row put(StoredOffset offset) {
    return new Row(encode(), offset.toByteString());
  }

  Row remove() {
    return new Row(encode(), null);
  }

  @Override
  public int compareTo(OffsetKey other) {
    int order = group.compareTo(other.group);
    if (order == 0) {
      order = Long.compare(topicId, other.topicId);
    }
    return order == 0 ? Integer.compare(partition, other.partition) : order;
  }
}
