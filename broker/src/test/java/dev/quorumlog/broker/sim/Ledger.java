package dev.quorumlog.broker.sim;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.quorumlog.records.BatchHeader;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/** The committed entries of a group, for as long as no override may have discarded any. */
final class Ledger {
  private record Session(long producerId, int epoch) {}

  private final List<Written> entries = new ArrayList<>();
  private final NavigableMap<Long, Written> batchesByOffset = new TreeMap<>();
  private final Map<Session, SimBatch> lastBySession = new HashMap<>();
  private final ListMultimap<Long, Written> openByProducer = ArrayListMultimap.create();
  private final Set<Written> aborted = new HashSet<>();
  private final Set<SimBatch> batches = new HashSet<>();

  /** By term: the last entry that was known to be committed in it. */
  private final NavigableMap<Long, Written> committedByTerm = new TreeMap<>();

  /** The first generation that it covers. */
  final int generation;

  Ledger(int generation) {
    this.generation = generation;
  }

  Written last() {
    return entries.isEmpty() ? null : entries.get(entries.size() - 1);
  }

  long endOffset() {
    return entries.isEmpty() ? 0 : last().endOffset();
  }

  boolean holds(Written entry) {
    return entry.index() <= entries.size() && entries.get((int) entry.index() - 1) == entry;
  }

  /** Whether a batch is of a transaction that no marker has ended. */
  boolean hasOpenTransaction() {
    return !openByProducer.isEmpty();
  }

  /** Whether an offset holds a marker or an aborted record. */
  boolean hides(long offset) {
    Map.Entry<Long, Written> found = batchesByOffset.floorEntry(offset);
    return found != null && (found.getValue().marker || aborted.contains(found.getValue()));
  }

  /** The entries that hold records or markers, by their first offset. */
  NavigableMap<Long, Written> batches() {
    return batchesByOffset;
  }

  /** The last entry that a leader of this term must hold. */
  Written committedBefore(long term) {
    Map.Entry<Long, Written> found = committedByTerm.lowerEntry(term);
    return found == null ? null : found.getValue();
  }

  /** Notes that a replica in some term takes an entry for committed. Returns what is new. */
  List<Written> commit(Written tip, long term, Object witness) {
    List<Written> added = new ArrayList<>();
    Written at = tip;
    for (; at != null && at.index() > entries.size(); at = at.previous) {
      added.add(at);
    }
    if (at == null ? !entries.isEmpty() : !holds(at)) {
      throw new Violation(
          "a committed entry never changes",
          witness + " commits " + tip + " over " + last() + "; they differ by " + at);
    }
    Collections.reverse(added);
    added.forEach(this::add);
    if (!added.isEmpty()) {
      committedByTerm.put(term, tip);
    }
    return added;
  }

  private void add(Written entry) {
    if (entry.index() != entries.size() + 1 || entry.firstOffset() != endOffset()) {
      throw new Violation("indexes and offsets are dense", entry + " follows " + last());
    }
    entries.add(entry);
    entry.committed = true;
    if (entry.marker) {
      batchesByOffset.put(entry.firstOffset(), entry);
      end(entry);
    }
    SimBatch batch = entry.batch;
    if (batch == null) {
      return;
    }
    if (batch.transaction != null) {
      openByProducer.put(batch.header.producerId(), entry);
    }
    batchesByOffset.put(entry.firstOffset(), entry);
    batch.checkRefusals();
    if (!batches.add(batch) && !entry.afterLapse) {
      throw new Violation("no record is doubled", batch + " is in " + batch.entries);
    }
    if (batch.header.hasProducerId() && !entry.afterLapse) {
      checkOrder(
          lastBySession.put(
              new Session(batch.header.producerId(), batch.header.producerEpoch()), batch),
          batch);
    }
  }

  /**
   * As a Kafka consumer reads it, a marker ends all that its producer has written since the last.
   */
  private void end(Written marker) {
    long producerId = BatchHeader.of(marker.entry.payload()).producerId();
    for (Written entry : openByProducer.removeAll(producerId)) {
      entry.endedByCommit |= marker.commits;
      entry.endedByAbort |= !marker.commits;
      if (!marker.commits) {
        aborted.add(entry);
      }
      entry.batch.transaction.seen(marker.commits, entry + " by " + marker);
    }
  }

  /** A gap is a reordering too, unless an override may have discarded what filled it. */
  private void checkOrder(SimBatch before, SimBatch batch) {
    int expected = before == null ? 0 : before.header.lastSequence() + 1;
    int sequence = batch.header.baseSequence();
    if (sequence < expected || (sequence > expected && generation == 0)) {
      throw new Violation("a producer's records keep their order", batch + " follows " + before);
    }
  }
}
