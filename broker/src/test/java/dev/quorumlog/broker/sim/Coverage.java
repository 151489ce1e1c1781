package dev.quorumlog.broker.sim;

import dev.quorumlog.raft.Entry;
import java.util.Locale;

/** Counts what runs have really done, since a workload that does nothing passes every check. */
final class Coverage {
  long seconds;
  long events;
  long acknowledged;
  long lost;
  long commits;
  long aborts;
  long acceptedJobs;
  long elections;
  long membershipChanges;
  long overrides;
  long hash;

  void add(SimCluster cluster) {
    hash = 31 * hash + cluster.trace.hash();
    seconds += cluster.nowMillis() / 1000;
    acceptedJobs += cluster.acceptedJobs;
    events += cluster.time.eventCount();
    for (GroupHistory history : cluster.invariants.histories()) {
      elections += history.elections();
      overrides += history.ledgers().size() - 1;
      for (Written at = history.latest().last(); at != null; at = at.previous) {
        commits += at.marker && at.commits ? 1 : 0;
        aborts += at.marker && !at.commits ? 1 : 0;
        membershipChanges += at.entry.kind() == Entry.Kind.MEMBERSHIP ? 1 : 0;
      }
    }
    for (SimBatch batch : cluster.batches()) {
      for (Written entry : batch.entries) {
        acknowledged += entry.acknowledged ? 1 : 0;
        lost += entry.acknowledged && !entry.history.latest().holds(entry) ? 1 : 0;
      }
    }
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "Simulated: %,d s, %,d events, %,d acknowledged batches (%,d lost to overrides),"
            + " %,d commit and %,d abort markers,"
            + " %,d accepted jobs, %,d elections, %,d membership changes, %,d new generations. Trace hash %016x.",
        seconds,
        events,
        acknowledged,
        lost,
        commits,
        aborts,
        acceptedJobs,
        elections,
        membershipChanges,
        overrides,
        hash);
  }
}
