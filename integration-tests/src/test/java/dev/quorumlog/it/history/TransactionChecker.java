package dev.quorumlog.it.history;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.quorumlog.it.history.Anomaly.Kind;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Resumed;
import dev.quorumlog.it.history.Event.Stable;
import dev.quorumlog.it.history.Event.Transaction;
import dev.quorumlog.it.history.Event.Write;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/** Checks that each transaction took effect whole or not at all, and that none hangs. */
public final class TransactionChecker {
  /** Longer than any round of faults and a transaction's timeout together. */
  static final Duration HANGS_AFTER = Duration.ofSeconds(100);

  private final Set<String> kept;
  private final Set<Partition> cleaned;
  private final List<Anomaly> found = new ArrayList<>();

  private TransactionChecker(History history, Set<String> kept) {
    this.kept = kept;
    cleaned =
        history.all(Event.Cleaned.class).stream().map(Event.Cleaned::partition).collect(toSet());
  }

  /** {@code kept} has the values that a reader of committed records finds in the end. */
  static List<Anomaly> check(History history, Set<String> kept) {
    var checker = new TransactionChecker(history, kept);
    List<Transaction> transactions = history.all(Transaction.class);
    transactions.forEach(checker::checkWhole);
    history.all(Resumed.class).forEach(resumed -> checker.checkOffset(resumed, transactions));
    checker.found.addAll(hanging(history));
    return checker.found;
  }

  /** Needs no final logs, so it can explain a run that never got as far as reading them. */
  public static List<Anomaly> hanging(History history) {
    var found = new ArrayList<Anomaly>();
    for (List<Stable> answers :
        history.all(Stable.class).stream().collect(groupingBy(Stable::partition)).values()) {
      Stable behindSince = null;
      for (Stable answer :
          answers.stream().sorted(Comparator.comparingLong(Stable::atMicros)).toList()) {
        if (behindSince == null || answer.stableOffset() > behindSince.stableOffset()) {
          behindSince = answer.stableOffset() < answer.endOffset() ? answer : null;
        } else if (answer.atMicros() - behindSince.atMicros() > HANGS_AFTER.toNanos() / 1000) {
          found.add(new Anomaly(Kind.HANGING_TRANSACTION, behindSince + " and still " + answer));
          break;
        }
      }
    }
    return found;
  }

  private void checkWhole(Transaction transaction) {
    // Of a record that nobody saw, only a partition that removes nothing can say that it is
    // missing.
    List<Write> missing =
        transaction.writes().stream()
            .filter(write -> !kept.contains(write.value()) && !cleaned.contains(write.partition()))
            .toList();
    if (showsRecords(transaction) && !missing.isEmpty()) {
      found.add(new Anomaly(Kind.TORN_TRANSACTION, missing + " is missing from " + transaction));
    }
  }

  /** A producer's offset must be the number of its last transaction that has one and committed. */
  private void checkOffset(Resumed resumed, List<Transaction> transactions) {
    long expected =
        transactions.stream()
            .filter(t -> t.producer().equals(resumed.producer()) && t.hasOffset())
            .filter(t -> t.endMicros() <= resumed.atMicros())
            .filter(t -> t.outcome() == Outcome.DONE || showsRecords(t))
            .mapToLong(Transaction::number)
            .max()
            .orElse(-1);
    if (resumed.offset() != expected) {
      found.add(new Anomaly(Kind.TORN_TRANSACTION, resumed + ", but the records say " + expected));
    }
  }

  private boolean showsRecords(Transaction transaction) {
    return transaction.writes().stream().anyMatch(write -> kept.contains(write.value()));
  }
}
