package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.env.GroupId;

/** One partition, as one share group reads it. */
record ShareKey(String group, GroupId log) implements Comparable<ShareKey> {
  static ShareKey firstOf(String group) {
    return new ShareKey(group, new GroupId(Long.MIN_VALUE, Integer.MIN_VALUE));
  }

  static ShareKey lastOf(String group) {
    return new ShareKey(group, new GroupId(Long.MAX_VALUE, Integer.MAX_VALUE));
  }

  @Override
  public int compareTo(ShareKey other) {
    int order = group.compareTo(other.group);
    return order == 0 ? log.compareTo(other.log) : order;
  }
}
