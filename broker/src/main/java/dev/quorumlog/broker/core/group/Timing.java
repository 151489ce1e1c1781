package dev.quorumlog.broker.core.group;

import dev.quorumlog.v1.GroupType;

/** The settings of a group whose coordinator assigns. */
record Timing(int sessionMillis, int heartbeatMillis, int maxSize) {
  static Timing of(GroupContext context, String group, GroupType type) {
    return new Timing(45_000, 1_000, context.settings().groupMaxSize());
  }
}
