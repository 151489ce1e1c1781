package dev.quorumlog.broker.contract.call;

import dev.quorumlog.v1.GroupType;

/** The types of group, under Kafka's names. */
public final class GroupTypes {
  private GroupTypes() {}

  public static String label(GroupType type) {
    return switch (type) {
      case GROUP_TYPE_CLASSIC -> "classic";
      case GROUP_TYPE_CONSUMER -> "consumer";
      case GROUP_TYPE_SHARE -> "share";
      case UNRECOGNIZED -> "unknown";
    };
  }
}
