package dev.quorumlog.it.chaos;

import java.util.Locale;

/** What can be done to a node. */
enum Fault {
  SIGKILL(Family.PROCESS, true),
  SIGTERM(Family.PROCESS, true),
  SIGSTOP(Family.PROCESS, true),
  ISOLATION(Family.NETWORK, false),
  CUT_LINK(Family.NETWORK, false),
  ONE_WAY_LINK(Family.NETWORK, false),
  DELAY(Family.NETWORK, false),
  BROKEN_CONNECTIONS(Family.NETWORK, false),
  POWER_LOSS(Family.POWER, true),
  POWER_LOSS_EVERYWHERE(Family.POWER, true),
  TORN_WAL(Family.DISK, true),
  FLIPPED_BITS(Family.DISK, false),
  FLIPPED_BITS_WHILE_DOWN(Family.DISK, true),
  WIPED_DISK(Family.DISK, true),
  NEARLY_FULL_DISK(Family.DISK, false),
  FULL_DISK(Family.DISK, true),
  FAILED_SYNC(Family.DISK, true),
  HUNG_SYNC(Family.DISK, true),
  SLOW_SYNC(Family.DISK, false),
  CLOCK_STEP(Family.CLOCK, false),
  MOVES(Family.OPERATOR, false);

  /** Groups faults in the report. */
  enum Family {
    PROCESS,
    NETWORK,
    POWER,
    DISK,
    CLOCK,
    OPERATOR
  }

  final Family family;

  /** The process may be gone or stuck afterwards, so it takes no other such fault that round. */
  final boolean disables;

  Fault(Family family, boolean disables) {
    this.family = family;
    this.disables = disables;
  }

  boolean flipsBits() {
    return this == FLIPPED_BITS || this == FLIPPED_BITS_WHILE_DOWN;
  }

  /** Whether it ends every node's process. */
  boolean stopsAll() {
    return this == POWER_LOSS_EVERYWHERE || this == FLIPPED_BITS_WHILE_DOWN;
  }

  /** No profile promises to survive two of these at once. */
  boolean destroysCopy() {
    return flipsBits() || this == WIPED_DISK;
  }

  @Override
  public String toString() {
    return family == Family.PROCESS ? name() : name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
