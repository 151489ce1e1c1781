package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.v1.GroupType;

/** The settings of a group whose coordinator assigns. */
record Timing(int sessionMillis, int heartbeatMillis, int maxSize) {
  static Timing of(GroupContext context, String group, GroupType type) {
    GroupSettings settings = context.settings(group);
    return type == GroupType.GROUP_TYPE_SHARE
        ? new Timing(
            settings.shareSessionMillis(),
            settings.shareHeartbeatMillis(),
            context.settings().shareGroupMaxSize())
        : new Timing(
            settings.consumerSessionMillis(),
            settings.consumerHeartbeatMillis(),
            context.settings().groupMaxSize());
  }
}
