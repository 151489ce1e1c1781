package dev.quorumlog.broker.core.group;

/** The place of one committed offset. A topic made again has another id, so it starts afresh. */
record Slot(String group, long topicId, int partition) implements Comparable<Slot> {
  static final String KEY_PREFIX = "o/";

  static Slot firstOf(String group) {
    return new Slot(group, Long.MIN_VALUE, Integer.MIN_VALUE);
  }

  static Slot lastOf(String group) {
    return new Slot(group, Long.MAX_VALUE, Integer.MAX_VALUE);
  }

  /** Reads from the right, since a group id may hold slashes. */
  static Slot ofKey(String key) {
    int partitionAt = key.lastIndexOf('/');
    int topicAt = key.lastIndexOf('/', partitionAt - 1);
    return new Slot(
        key.substring(KEY_PREFIX.length(), topicAt),
        Long.parseUnsignedLong(key, topicAt + 1, partitionAt, 16),
        Integer.parseInt(key, partitionAt + 1, key.length(), 10));
  }

  String key() {
    return KEY_PREFIX + group + '/' + Long.toHexString(topicId) + '/' + partition;
  }

  @Override
  public int compareTo(Slot other) {
    int order = group.compareTo(other.group);
    if (order == 0) {
      order = Long.compare(topicId, other.topicId);
    }
    return order == 0 ? Integer.compare(partition, other.partition) : order;
  }
}
