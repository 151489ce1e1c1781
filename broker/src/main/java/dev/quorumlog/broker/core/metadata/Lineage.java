package dev.quorumlog.broker.core.metadata;

import dev.quorumlog.internal.LossRecord;
import dev.quorumlog.raft.TermHistory;
import dev.quorumlog.raft.Terms;
import java.util.Collection;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * The tree that a partition's overrides make of its histories. Each branches off the log of the
 * replica that it chose, which is sure to agree with its parent only as far as it knew it to be
 * committed. Every answer errs low, so that a consumer reads a record twice and skips none.
 */
public final class Lineage {
  private final NavigableMap<Integer, LossRecord> overrides = new TreeMap<>();

  public Lineage(Collection<LossRecord> records) {
    records.forEach(record -> overrides.put(record.getElection().getGeneration(), record));
  }

  /** How far a log is sure to agree with a reader whose last term, of that generation, it lacks. */
  public long sharedEnd(TermHistory log, int readerGeneration) {
    return sharedEnd(generations(log), readerGeneration);
  }

  /** Where an override moves a commit that names the leader epoch of its last record. */
  public long rewindFromEpoch(int generation, int epoch) {
    LossRecord override = overrides.getOrDefault(generation, LossRecord.getDefaultInstance());
    TermHistory chosen = TermHistory.decode(override.getChosenTerms());
    TermHistory.Start next = chosen.firstAfter(epoch);
    long cut = override.getElection().getCutOffset();
    if (chosen.starts().stream().anyMatch(start -> start.term() == epoch)) {
      return next == null ? cut : Math.max(next.offset(), override.getChosenStartOffset());
    }
    // A later leader of the same generation had all that was committed before it.
    return next != null && Terms.generationOf(next.term()) == Terms.generationOf(epoch)
        ? cut
        : rewind(override, Terms.generationOf(epoch));
  }

  /** The same for a commit with no epoch, made when that was the latest override with a loss. */
  public long rewindFromGeneration(int generation, int committedIn) {
    int reader = committedIn;
    for (LossRecord later : overrides.tailMap(committedIn, false).values()) {
      if (!later.getElection().getLossless()) {
        break;
      }
      reader = later.getElection().getGeneration();
    }
    return rewind(overrides.getOrDefault(generation, LossRecord.getDefaultInstance()), reader);
  }

  private long rewind(LossRecord override, int readerGeneration) {
    long cut = override.getElection().getCutOffset();
    if (!override.hasChosenTerms()) {
      return cut;
    }
    NavigableSet<Integer> branch = generations(TermHistory.decode(override.getChosenTerms()));
    branch.add(override.getElection().getGeneration());
    // Below the log's start a consumer would be out of range, and might be reset to the end.
    return Math.min(
        cut, Math.max(override.getChosenStartOffset(), sharedEnd(branch, readerGeneration)));
  }

  private long sharedEnd(NavigableSet<Integer> branch, int readerGeneration) {
    long shared = Long.MAX_VALUE;
    int generation = readerGeneration;
    while (!branch.contains(generation)) {
      LossRecord override = overrides.get(generation);
      if (override == null) {
        return 0;
      }
      NavigableSet<Integer> earlier =
          generations(TermHistory.decode(override.getChosenTerms())).headSet(generation, false);
      if (earlier.isEmpty()) {
        // Its parent is not recorded, so the two may have parted at any override.
        return overrides.keySet().stream().mapToLong(this::agreedEnd).min().orElse(0);
      }
      shared = Math.min(shared, agreedEnd(generation));
      generation = earlier.last();
    }
    Integer leftAt = branch.higher(generation);
    return leftAt == null ? shared : Math.min(shared, agreedEnd(leftAt));
  }

  /** Nothing is sure of an override whose record {@code cluster recover} has rolled back. */
  private long agreedEnd(int generation) {
    return overrides
        .getOrDefault(generation, LossRecord.getDefaultInstance())
        .getElection()
        .getAtRiskFrom();
  }

  private static NavigableSet<Integer> generations(TermHistory log) {
    NavigableSet<Integer> generations = new TreeSet<>();
    log.starts().forEach(start -> generations.add(Terms.generationOf(start.term())));
    return generations;
  }
}
