package dev.quorumlog.broker.core.node;

import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.LostRange;
import dev.quorumlog.v1.TornTransaction;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;

/**
 * Merges several replicas' quarantines into ranges that list each record once. A term and an offset
 * name one record, so two replicas may have lost different records at the same offset.
 */
final class LostRanges {
  /** The records of one term in one quarantine. */
  private record Run(QuarantineRecord lot, long term, long firstOffset, long endOffset) {}

  private LostRanges() {}

  /**
   * The ranges, oldest term first. Each is read from a disk that is live, if one holds it, and then
   * from a copy that compaction had not reached.
   */
  static List<LostRange> of(List<QuarantineRecord> lots, Predicate<ReplicaId> isLive) {
    List<Run> runs = new ArrayList<>();
    SortedSet<Long> terms = new TreeSet<>();
    NavigableSet<Long> edges = new TreeSet<>();
    for (QuarantineRecord lot : lots) {
      for (int i = 0; i < lot.getTermsCount(); i++) {
        long end =
            i + 1 < lot.getTermsCount() ? lot.getTerms(i + 1).getOffset() : lot.getEndOffset();
        runs.add(new Run(lot, lot.getTerms(i).getTerm(), lot.getTerms(i).getOffset(), end));
        terms.add(lot.getTerms(i).getTerm());
        edges.add(lot.getTerms(i).getOffset());
      }
      edges.addAll(
          List.of(
              lot.getEndOffset(),
              lot.getCommittedEndOffset(),
              lot.getKeptEndOffset(),
              lot.getThinnedEndOffset()));
    }
    List<LostRange> ranges = new ArrayList<>();
    for (long term : terms) {
      for (long first : edges.headSet(edges.last())) {
        List<QuarantineRecord> holders =
            runs.stream()
                .filter(
                    run ->
                        run.term() == term && run.firstOffset() <= first && first < run.endOffset())
                .map(Run::lot)
                .toList();
        if (!holders.isEmpty()) {
          add(ranges, range(holders, first, edges.tailSet(first, false).first(), isLive));
        }
      }
    }
    return ranges;
  }

  /** Each torn transaction once, as the replica that knew the most of it saw it. */
  static List<TornTransaction> torn(List<QuarantineRecord> lots) {
    Set<TornTransaction> listed =
        new TreeSet<>(
            Comparator.comparingLong(TornTransaction::getFirstOffset)
                .thenComparingLong(TornTransaction::getProducerId));
    lots.stream()
        .flatMap(lot -> lot.getTornTransactionsList().stream())
        .sorted(
            Comparator.comparing(TornTransaction::getCommitted)
                .thenComparingLong(TornTransaction::getLastOffset)
                .reversed())
        .forEach(listed::add);
    return List.copyOf(listed);
  }

  private static LostRange range(
      List<QuarantineRecord> holders, long first, long end, Predicate<ReplicaId> isLive) {
    LostRange.Builder range =
        LostRange.newBuilder()
            .setFirstOffset(first)
            .setLastOffset(end - 1)
            .setCommitted(holders.stream().anyMatch(lot -> first < lot.getCommittedEndOffset()));
    holders.stream()
        .filter(lot -> first < lot.getKeptEndOffset())
        .max(
            Comparator.comparing(
                    (QuarantineRecord lot) ->
                        isLive.test(new ReplicaId(lot.getBroker(), lot.getIncarnation(), 0)))
                .thenComparing(lot -> first >= lot.getThinnedEndOffset())
                .thenComparing(QuarantineRecord::getKeptEndOffset))
        .ifPresent(lot -> range.setBrokerId(lot.getBroker()).setQuarantineId(lot.getSlot()));
    return range.build();
  }

  private static void add(List<LostRange> ranges, LostRange next) {
    int last = ranges.size() - 1;
    if (last >= 0 && ranges.get(last).getLastOffset() + 1 == next.getFirstOffset()) {
      LostRange joined = ranges.get(last).toBuilder().setLastOffset(next.getLastOffset()).build();
      if (joined.equals(next.toBuilder().setFirstOffset(joined.getFirstOffset()).build())) {
        ranges.set(last, joined);
        return;
      }
    }
    ranges.add(next);
  }
}
