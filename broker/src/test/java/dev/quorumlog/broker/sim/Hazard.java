package dev.quorumlog.broker.sim;

import java.util.EnumSet;
import java.util.Set;

/** A kind of fault or of operator's command. A seed turns on some, and leaves out the rest. */
enum Hazard {
  KILL,
  POWER_LOSS,
  BLACKOUT,
  CLEAN_STOP,
  PAUSE,
  ISOLATION,
  SPLIT,
  ONE_LINK,
  ONE_WAY,
  LOST_MESSAGES,
  CONGESTION,
  STALLED_DISK,
  FULL_DISK,
  FAILED_READS,
  CLOCK_STEP,
  WIPED_DISK,
  OLD_DISK_RETURNS,
  DAMAGED_ENTRIES,
  LOST_ENTRIES,
  TORN_WRITES,
  RETENTION,
  COMPACTION,
  DELETE_RECORDS,
  CREATE_AND_DELETE,
  CHANGE_MINIMUM,
  REASSIGN,
  DECOMMISSION,
  ELECT_PREFERRED,
  ELECT_UNCLEAN,
  UNCLEAN_FLAG,
  RECOVER_CLUSTER;

  /** Leaving hazards out finds more than using all at once, which keeps a cluster down. */
  static Set<Hazard> random(Dice dice) {
    int chance = dice.oneOf(20, 35, 60);
    Set<Hazard> chosen = EnumSet.noneOf(Hazard.class);
    for (Hazard hazard : values()) {
      if (dice.percent(hazard.isDrastic() ? chance / 2 : chance)) {
        chosen.add(hazard);
      }
    }
    return chosen;
  }

  boolean isFault() {
    return compareTo(OLD_DISK_RETURNS) <= 0;
  }

  /** These excuse the loss of records, and so blunt the other checks. */
  private boolean isDrastic() {
    return this == OLD_DISK_RETURNS || this == LOST_ENTRIES || compareTo(ELECT_UNCLEAN) >= 0;
  }
}
