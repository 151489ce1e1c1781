package dev.quorumlog.broker.core.group;

/** The stages of a group, under Kafka's names. */
enum GroupState {
  EMPTY("Empty"),
  /** Waiting for the members to join. They may still commit. */
  PREPARING("PreparingRebalance"),
  /** Waiting for the group's leader to assign. */
  COMPLETING("CompletingRebalance"),
  /** The coordinator is working out who should have what. */
  ASSIGNING("Assigning"),
  /** Some member does not have its target yet. The others read on. */
  RECONCILING("Reconciling"),
  STABLE("Stable");

  private final String label;

  GroupState(String label) {
    this.label = label;
  }

  String label() {
    return label;
  }
}
