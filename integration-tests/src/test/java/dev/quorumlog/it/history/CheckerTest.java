package dev.quorumlog.it.history;

import static dev.quorumlog.it.history.Event.Outcome.DONE;
import static dev.quorumlog.it.history.Event.Outcome.REFUSED;
import static dev.quorumlog.it.history.Event.Outcome.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.history.Anomaly.Kind;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Each defect is planted in a small history, and must be found under its own name. */
class CheckerTest {
  private static final Partition P = new Partition("t", 0);
  private static final int VALUE_BYTES = 100;

  /** These two have the same hash code, and so the same key. */
  private static final String OLD = "Aa";

  private static final String NEW = "BB";

  private final History history = new History();
  private long clock;

  @Test
  void aCleanHistoryHasNoAnomaly() {
    write("a", DONE, 0);
    write("b", REFUSED, -1);
    write("c", UNKNOWN, -1);
    write("d", UNKNOWN, -1);
    write("e", DONE, 1);
    read(0, "a");
    read(1, "e");
    read(0, "a");
    committed(-1);
    commit(2, DONE);
    committed(2);
    log("a", "e", "c");
    assertThat(kinds()).isEmpty();
  }

  @Test
  void findsALostRecord() {
    write("a", DONE, 0);
    write("b", DONE, 1);
    log("a");
    assertThat(kinds()).containsExactly(Kind.LOST);
  }

  @Test
  void aWriteWithOneAcknowledgementMayBeLostUnlessItWasRead() {
    history.add(new Event.Write("p", 0, P, "a", false, DONE, 0, 0, 0));
    assertThat(kinds()).isEmpty();
    read(0, "a");
    assertThat(kinds()).containsExactly(Kind.VANISHED);
  }

  @Test
  void findsADoubledRecord() {
    write("a", DONE, 1);
    log("a", "a");
    assertThat(kinds()).containsExactly(Kind.DOUBLED);
  }

  @Test
  void aWriteWithOneAcknowledgementMayBeDoubled() {
    history.add(new Event.Write("p", 0, P, "a", false, DONE, 1, 0, 0));
    read(0, "a");
    read(1, "a");
    log("a", "a");
    assertThat(kinds()).isEmpty();
  }

  @Test
  void findsReorderedRecords() {
    write("a", DONE, 1);
    write("b", DONE, 0);
    log("b", "a");
    assertThat(kinds()).containsExactly(Kind.REORDERED);
  }

  @Test
  void findsAMovedRecord() {
    write("a", DONE, 5);
    log("a");
    assertThat(kinds()).containsExactly(Kind.MOVED);
  }

  @Test
  void findsARecordMovedToAnotherPartition() {
    write("a", DONE, 0);
    history.add(new Event.Stored(new Partition("t", 1), 0, "a"));
    assertThat(kinds()).containsExactly(Kind.MOVED);
  }

  @Test
  void findsARefusedRecordThatWasRead() {
    write("a", REFUSED, -1);
    read(0, "a");
    assertThat(kinds()).contains(Kind.REFUSED_BUT_WRITTEN);
  }

  @Test
  void findsARefusedRecordThatWasStored() {
    write("a", REFUSED, -1);
    log("a");
    assertThat(kinds()).containsExactly(Kind.REFUSED_BUT_WRITTEN);
  }

  @Test
  void findsTwoValuesAtOneOffset() {
    write("a", UNKNOWN, -1);
    write("b", DONE, 0);
    read(0, "a");
    log("b");
    assertThat(kinds()).containsExactly(Kind.VANISHED, Kind.TWO_VALUES);
  }

  @Test
  void findsAValueThatNobodySent() {
    write("a", DONE, 0);
    read(0, "`");
    log("a");
    assertThat(kinds()).containsExactly(Kind.NEVER_SENT);
  }

  @Test
  void findsAGap() {
    write("a", DONE, 1);
    history.add(new Event.Stored(P, 1, "a"));
    assertThat(kinds()).containsExactly(Kind.GAP);
  }

  @Test
  void findsASkippedRecord() {
    write("a", DONE, 0);
    write("b", DONE, 1);
    read(1, "b");
    log("a", "b");
    assertThat(kinds()).containsExactly(Kind.SKIPPED);
  }

  @Test
  void findsACommitThatWentBack() {
    commit(5, DONE);
    commit(9, DONE);
    committed(5);
    assertThat(kinds()).containsExactly(Kind.COMMIT_WENT_BACK);
  }

  @Test
  void findsACommitThatWasSeenAndThenForgotten() {
    commit(5, UNKNOWN);
    committed(5);
    committed(-1);
    assertThat(kinds()).containsExactly(Kind.COMMIT_WENT_BACK);
  }

  @Test
  void aQuestionThatOverlapsACommitMayGetTheOldOffset() {
    commit(5, DONE);
    history.add(new Event.Commit("g", P, 9, DONE, 10, 20));
    history.add(new Event.Committed("g", P, 5, 15, 25));
    assertThat(kinds()).isEmpty();
  }

  @Test
  void findsARefusedCommitThatTookEffect() {
    commit(5, REFUSED);
    committed(5);
    assertThat(kinds()).containsExactly(Kind.COMMIT_NEVER_MADE);
  }

  @Test
  void retentionMayRemoveWhatIsFollowedByEnough() {
    retainTwoOf("a", "b", "c", "d");
    read(2, "c");
    log(null, null, "c", "d");
    assertThat(kinds()).isEmpty();
  }

  @Test
  void findsRetentionThatKeptTooLittle() {
    retainTwoOf("a", "b", "c", "d");
    log(null, null, null, "d");
    assertThat(kinds()).containsExactly(Kind.GAP, Kind.LOST);
  }

  @Test
  void findsAHoleAmongRecordsThatRetentionCouldHaveRemoved() {
    retainTwoOf("a", "b", "c", "d");
    log("a", null, "c", "d");
    assertThat(kinds()).containsExactly(Kind.GAP, Kind.LOST);
  }

  @Test
  void findsASkipBeforeRetentionWasDue() {
    retainTwoOf("a", "b");
    read(1, "b");
    write("c", DONE, 2);
    log(null, "b", "c");
    assertThat(kinds()).containsExactly(Kind.SKIPPED);
  }

  @Test
  void findsAnomaliesAmongRecordsThatRetentionHasRemoved() {
    retainTwoOf("a", "b", "c", "d");
    read(0, "b");
    log(null, null, "c", "d");
    assertThat(kinds()).contains(Kind.DOUBLED, Kind.TWO_VALUES);
  }

  @Test
  void compactionMayRemoveAllButEachKeysLastValue() {
    compact(OLD, "x", NEW);
    read(1, "x");
    log(null, "x", NEW);
    assertThat(kinds()).isEmpty();
  }

  @Test
  void findsCompactionThatRemovedAKeysLastValue() {
    compact(OLD, NEW, "x");
    log(OLD, null, "x");
    assertThat(kinds()).containsExactly(Kind.GAP, Kind.LOST);
  }

  @Test
  void findsASkipBeforeTheKeyWasWrittenAgain() {
    compact(OLD, "x");
    read(1, "x");
    write(NEW, DONE, 2);
    log(null, "x", NEW);
    assertThat(kinds()).containsExactly(Kind.SKIPPED);
  }

  @Test
  void findsASkipOfARecordThatCompactionHasLeft() {
    compact(OLD, NEW);
    read(1, NEW);
    log(OLD, NEW);
    assertThat(kinds()).containsExactly(Kind.SKIPPED);
  }

  @Test
  void findsAGapInACompactedLogThatNoWriteExplains() {
    compact();
    write(NEW, DONE, 1);
    log(null, NEW);
    assertThat(kinds()).containsExactly(Kind.GAP);
    write(OLD, UNKNOWN, -1);
    assertThat(kinds()).isEmpty();
  }

  private void retainTwoOf(String... values) {
    clean(new Event.Cleaned(P, 2 * (VALUE_BYTES + Cleaning.OVERHEAD_BYTES), false), values);
  }

  private void compact(String... values) {
    clean(new Event.Cleaned(P, -1, true), values);
  }

  private void clean(Event.Cleaned policy, String... values) {
    history.add(policy);
    history.add(new Event.Producer("p", VALUE_BYTES));
    for (int offset = 0; offset < values.length; offset++) {
      write(values[offset], DONE, offset);
    }
  }

  private void write(String value, Outcome outcome, long offset) {
    history.add(new Event.Write("p", clock, P, value, true, outcome, offset, clock++, clock++));
  }

  private void read(long offset, String value) {
    history.add(new Event.Read("g", P, offset, value, clock++));
  }

  private void commit(long offset, Outcome outcome) {
    history.add(new Event.Commit("g", P, offset, outcome, clock++, clock++));
  }

  private void committed(long offset) {
    history.add(new Event.Committed("g", P, offset, clock++, clock++));
  }

  /** The final log, with null for an offset that holds nothing. */
  private void log(String... values) {
    for (int offset = 0; offset < values.length; offset++) {
      if (values[offset] != null) {
        history.add(new Event.Stored(P, offset, values[offset]));
      }
    }
  }

  private List<Kind> kinds() {
    return Checker.check(history).stream().map(Anomaly::kind).toList();
  }
}
