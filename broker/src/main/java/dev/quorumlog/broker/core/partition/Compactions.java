package dev.quorumlog.broker.core.partition;

import dev.quorumlog.broker.core.compaction.CompactionPass;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.PartitionState;
import dev.quorumlog.store.Change;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Runs a node's compaction passes, one partition and one bounded step at a time. */
final class Compactions {
  private static final int SNAPSHOT_WAIT_MILLIS = 1000;
  private static final int REPAIR_WAIT_MILLIS = 20;

  private final Services services;
  private final Set<Partition> waiting = new LinkedHashSet<>();
  private boolean running;

  Compactions(Services services) {
    this.services = services;
  }

  void add(Partition partition) {
    waiting.add(partition);
    if (!running) {
      running = true;
      services.timers().soon(this::next);
    }
  }

  private void next() {
    Iterator<Partition> first = waiting.iterator();
    running = first.hasNext();
    if (running) {
      Partition partition = first.next();
      first.remove();
      new Run(partition).step();
    }
  }

  private final class Run {
    private final Partition partition;
    private final Replica replica;
    private final PartitionState order;
    private final long history;
    private final long throughIndex;
    private final long rewrites;
    private final CompactionPass pass;

    Run(Partition partition) {
      this.partition = partition;
      replica = partition.replica();
      order = partition.state();
      history = replica.history();
      rewrites = replica.rewrites().count();
      throughIndex = partition.compactThroughIndex();
      pass =
          new CompactionPass(
              replica.slot(),
              partition.firstIndex(),
              throughIndex,
              partition.passes().horizonIndex(),
              partition.transactions().outcomes());
    }

    void step() {
      replica.readSynced(pass::step, this::apply);
    }

    private void apply(List<Change> changes) {
      if (isOutdated()) {
        restart(0);
      } else if (replica.rewrites().isRepairing()) {
        services.timers().after(REPAIR_WAIT_MILLIS, () -> apply(changes));
      } else if (replica.rewrites().count() != rewrites) {
        restart(0);
      } else if (partition.isSendingSnapshot()) {
        // The follower could get a key's old value and then miss the tombstone that follows it.
        restart(SNAPSHOT_WAIT_MILLIS);
      } else {
        changes.stream().filter(this::isStillStored).forEach(services.disk()::add);
        partition.repairRules().purged(pass.purgedIndex());
        replica.repairs().report(replica, replica.slot(), pass.damaged());
        if (pass.isDone()) {
          finish();
        } else {
          step();
        }
      }
    }

    private boolean isOutdated() {
      return replica.isClosed() || replica.history() != history;
    }

    private boolean isStillStored(Change change) {
      long index =
          change instanceof Change.PutEntry put
              ? put.entry().index()
              : ((Change.RemoveEntry) change).index();
      return index >= partition.firstIndex();
    }

    private void restart(int afterMillis) {
      if (!replica.isClosed()) {
        services.timers().after(afterMillis, () -> add(partition));
      }
      services.timers().soon(Compactions.this::next);
    }

    private void finish() {
      partition.compacted(order);
      if (!pass.hasMetDamage()) {
        partition.repairRules().compactedCleanly(throughIndex);
      }
      replica.readSynced(
          partition.appliedRange().through(throughIndex)::batchBytes,
          bytes -> {
            if (!isOutdated()) {
              partition.passes().add(throughIndex, pass.firstTombstoneIndex(), bytes);
              forgetAborts();
            }
            next();
          });
    }

    /** Only once the pass's changes are in the store: until then a read still finds the batches. */
    private void forgetAborts() {
      if (!pass.hasMetDamage()) {
        partition.transactions().forgetAbortsBefore(pass.endOffset());
      }
    }
  }
}
