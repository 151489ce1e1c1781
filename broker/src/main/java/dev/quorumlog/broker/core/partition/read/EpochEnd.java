package dev.quorumlog.broker.core.partition.read;

import dev.quorumlog.broker.core.metadata.Lineage;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.raft.TermHistory;
import dev.quorumlog.raft.Terms;
import org.jspecify.annotations.Nullable;

/**
 * Where a copy's log stops agreeing with that of a reader.
 *
 * @param offset the first offset at which the two may differ
 * @param epoch the latest term of the copy that is not after the reader's
 * @param nextIndex the copy's first entry of a later term
 */
record EpochEnd(long offset, int epoch, long nextIndex) {
  /** Null if the copy has no term after that of the last record read. */
  static @Nullable EpochEnd of(Replica replica, int readerEpoch) {
    RaftLog log = replica.raft().log();
    TermHistory.Start next = log.terms().firstAfter(readerEpoch);
    if (next == null) {
      return null;
    }
    long before = log.termAt(next.index() - 1);
    if (before == 0 || readerEpoch < replica.services().metadata().firstTerm(replica.group())) {
      return ofUnknownEpoch(log.terms(), next, readerEpoch);
    }
    long offset = next.offset();
    int generation = Terms.generationOf(readerEpoch);
    if (before != readerEpoch && Terms.generationOf(next.term()) > generation) {
      // An override discarded the reader's last term, and perhaps more of what it read.
      long shared =
          new Lineage(replica.services().metadata().losses(replica.group()))
              .sharedEnd(log.terms(), generation);
      offset = Math.min(offset, Math.max(shared, ((Partition) replica.machine()).startOffset()));
    }
    return new EpochEnd(offset, (int) before, next.index());
  }

  /**
   * For an epoch below all that the copy knows: 0, say, with which Kafka begins and no log here
   * does, or one of a mirror's source. Within a generation no committed record is replaced, so only
   * an override ends it.
   */
  private static @Nullable EpochEnd ofUnknownEpoch(
      TermHistory terms, TermHistory.Start first, int readerEpoch) {
    int generation = Terms.generationOf(readerEpoch == 0 ? first.term() : readerEpoch);
    TermHistory.Start next = terms.firstAfter(Terms.firstOf(generation + 1) - 1);
    return next == null ? null : new EpochEnd(next.offset(), readerEpoch, next.index());
  }
}
