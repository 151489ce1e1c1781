package dev.quorumlog.broker.core.scrub;

import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.store.DamagedEntry;

/** A log that a pass covers. It may move to another slot, or go, at any time. */
interface ScrubbedLog {
  boolean exists();

  long slot();

  long lastIndex();

  /** An estimate. */
  long sizeBytes();

  void report(DamagedEntry entry);

  /** The log of a partition, an offset group or the controller. */
  record OfReplica(Replicas replicas, Replica replica) implements ScrubbedLog {
    @Override
    public boolean exists() {
      return replicas.get(replica.group()) == replica;
    }

    @Override
    public long slot() {
      return replica.slot();
    }

    @Override
    public long lastIndex() {
      return replica.raft().log().lastIndex();
    }

    @Override
    public long sizeBytes() {
      return replica.machine() instanceof Partition partition ? partition.sizeBytes() : 0;
    }

    @Override
    public void report(DamagedEntry entry) {
      replicas.repairs().report(replica, slot(), entry);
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
      return damage.isKept(slot());
    }

    @Override
    public long slot() {
      return record.getSlot();
    }

    @Override
    public long lastIndex() {
      return Long.MAX_VALUE;
    }

    @Override
    public long sizeBytes() {
      return record.getSizeBytes();
    }

    @Override
    public void report(DamagedEntry entry) {
      damage.report(record, entry);
    }

    @Override
    public String toString() {
      return "quarantine " + slot();
    }
  }
}
