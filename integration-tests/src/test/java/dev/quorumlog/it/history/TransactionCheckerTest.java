package dev.quorumlog.it.history;

import static dev.quorumlog.it.history.Event.Outcome.DONE;
import static dev.quorumlog.it.history.Event.Outcome.REFUSED;
import static dev.quorumlog.it.history.Event.Outcome.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.history.Anomaly.Kind;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Write;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Each defect is planted in a small history, and must be found under its own name. Transaction
 * {@code n} writes one record at offset {@code 2n} of two partitions, and its markers follow.
 */
class TransactionCheckerTest {
  private static final Partition A = new Partition("t", 0);
  private static final Partition B = new Partition("t", 1);
  private static final long TOO_LONG = TransactionChecker.HANGS_AFTER.toNanos() / 1000 + 1;

  private final History history = new History();
  private long clock;

  @Test
  void markersAndAbortedRecordsAreNeitherGapsNorSkips() {
    transaction(0, DONE, A, B);
    transaction(1, REFUSED);
    transaction(2, UNKNOWN, A, B);
    transaction(3, UNKNOWN);
    resumed(2);
    read(A, 0);
    read(A, 2);
    assertThat(kinds()).isEmpty();
  }

  @Test
  void findsAnAbortedRecordThatAReaderGot() {
    transaction(0, REFUSED);
    read(A, 0);
    assertThat(kinds()).containsOnly(Kind.ABORTED_READ);
  }

  @Test
  void findsAnAbortedTransactionThatShowsInTheEnd() {
    transaction(0, REFUSED, A, B);
    assertThat(kinds()).containsOnly(Kind.ABORTED_READ);
  }

  @Test
  void findsAReadOfATransactionWhoseCommitTurnedOutToFail() {
    transaction(0, UNKNOWN);
    read(A, 0);
    assertThat(kinds()).containsExactly(Kind.ABORTED_READ);
  }

  @Test
  void findsATransactionThatShowsOnOnePartitionOfTwo() {
    transaction(0, UNKNOWN, A);
    assertThat(kinds()).containsExactly(Kind.TORN_TRANSACTION);
  }

  @Test
  void findsRecordsWithoutTheirOffset() {
    transaction(0, DONE, A, B);
    transaction(1, UNKNOWN, A, B);
    resumed(0);
    assertThat(kinds()).containsExactly(Kind.TORN_TRANSACTION);
  }

  @Test
  void findsAnOffsetWithoutItsRecords() {
    transaction(0, UNKNOWN);
    resumed(0);
    assertThat(kinds()).containsExactly(Kind.TORN_TRANSACTION);
  }

  @Test
  void findsALostCommit() {
    transaction(0, DONE);
    assertThat(kinds()).containsOnly(Kind.LOST_COMMIT);
  }

  @Test
  void findsAReaderThatPassedACommittedRecord() {
    transaction(0, DONE, A, B);
    transaction(1, DONE, A, B);
    read(A, 1);
    assertThat(kinds()).containsExactly(Kind.SKIPPED);
  }

  @Test
  void findsALastStableOffsetThatNeverMoves() {
    history.add(new Event.Stable(A, 5, 6, 0));
    history.add(new Event.Stable(A, 5, 9, TOO_LONG - 1));
    assertThat(kinds()).isEmpty();
    history.add(new Event.Stable(A, 5, 9, TOO_LONG));
    assertThat(kinds()).containsExactly(Kind.HANGING_TRANSACTION);
  }

  @Test
  void aLastStableOffsetMayRestAtTheEndOrTrailIt() {
    history.add(new Event.Stable(A, 5, 5, 0));
    history.add(new Event.Stable(A, 5, 6, TOO_LONG));
    history.add(new Event.Stable(A, 7, 9, 2 * TOO_LONG));
    assertThat(kinds()).isEmpty();
  }

  /** Its records show in the final logs of the partitions that are named. */
  private void transaction(long number, Outcome outcome, Partition... showsOn) {
    long offset = outcome == DONE ? 2 * number : -1;
    List<Write> writes =
        List.of(A, B).stream()
            .map(to -> new Write("p", number, to, value(to, number), true, outcome, offset, 0, 0))
            .toList();
    writes.forEach(history::add);
    history.add(new Event.Transaction("p", number, writes, true, outcome, clock++));
    for (Partition partition : showsOn) {
      history.add(new Event.Stored(partition, 2 * number, value(partition, number)));
    }
  }

  private void read(Partition partition, long number) {
    history.add(new Event.Read("g", partition, 2 * number, value(partition, number), clock++));
  }

  private void resumed(long offset) {
    history.add(new Event.Resumed("p", offset, clock++));
  }

  private static String value(Partition partition, long number) {
    return partition + "#" + number;
  }

  private List<Kind> kinds() {
    return Checker.check(history).stream().map(Anomaly::kind).toList();
  }
}
