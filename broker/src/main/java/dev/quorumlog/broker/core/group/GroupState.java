package dev.quorumlog.broker.core.group;

/** The stages of a group, under Kafka's names. */
enum GroupState {
  EMPTY("Empty"),
  /** Waiting for the members to join. They may still commit. */
  PREPARING("PreparingRebalance"),
  /** Waiting for the group's leader to assign. */
  COMPLETING("CompletingRebalance"),
  STABLE("Stable");

  private final String label;

  GroupState(String label) {
    this.label = label;
  }

  String label() {
    return label;
  }
}
