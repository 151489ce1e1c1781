package dev.quorumlog.broker.core.scrub;

import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.store.DamagedEntry;

/** A log that a pass covers. It may move to another slot, or go, at any time. */
interface ScrubbedLog {
  /** Where it is now, and an estimate of its size. */
  record Extent(long slot, long lastIndex, long sizeBytes) {}

  boolean exists();

  Extent extent();

  void report(DamagedEntry entry);

  /** The log of a partition, an offset group or the controller. */
  record OfReplica(Replicas replicas, Replica replica) implements ScrubbedLog {
    @Override
    public boolean exists() {
      return replicas.get(replica.group()) == replica;
    }

    @Override
    public Extent extent() {
      long sizeBytes = replica.machine() instanceof Partition partition ? partition.sizeBytes() : 0;
      return new Extent(replica.slot(), replica.raft().log().lastIndex(), sizeBytes);
    }

    @Override
    public void report(DamagedEntry entry) {
      replicas.repairs().report(replica, replica.slot(), entry);
    }

    @Override
    public String toString() {
      return replica.toString();
    }
  }

  /** Records that an unclean election discarded. */
  record OfQuarantine(QuarantineDamage damage, QuarantineRecord record) implements ScrubbedLog {
    @Override
    public boolean exists() {
      return damage.isKept(record.getSlot());
    }

    @Override
    public Extent extent() {
      return new Extent(record.getSlot(), Long.MAX_VALUE, record.getSizeBytes());
    }

    @Override
    public void report(DamagedEntry entry) {
      damage.report(record, entry);
    }

    @Override
    public String toString() {
      return "quarantine " + record.getSlot();
    }
  }
}
