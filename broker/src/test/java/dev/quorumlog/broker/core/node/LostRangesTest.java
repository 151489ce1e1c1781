package dev.quorumlog.broker.core.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.internal.TermStart;
import dev.quorumlog.v1.LostRange;
import java.util.List;
import org.junit.jupiter.api.Test;

class LostRangesTest {
  @Test
  void aShorterQuarantineServesWhatAReplacedDiskHeld() {
    var replaced = lot(1, 20).setIncarnation(7).build();
    var mounted = lot(2, 10).setIncarnation(8).build();

    var ranges = LostRanges.of(List.of(replaced, mounted), disk -> disk.incarnation() == 8);

    assertThat(ranges).map(LostRangesTest::describe).containsExactly("0-9 on 2", "10-19 on 1");
  }

  @Test
  void aCopyThatCompactionHasNotReachedIsPreferred() {
    var compacted = lot(1, 20).setThinnedEndOffset(15).build();
    var whole = lot(2, 18).build();

    var ranges = LostRanges.of(List.of(compacted, whole), disk -> true);

    assertThat(ranges).map(LostRangesTest::describe).containsExactly("0-14 on 2", "15-19 on 1");
  }

  private static QuarantineRecord.Builder lot(int broker, long endOffset) {
    return QuarantineRecord.newBuilder()
        .setBroker(broker)
        .setEndOffset(endOffset)
        .setKeptEndOffset(endOffset)
        .addTerms(TermStart.newBuilder().setTerm(1));
  }

  private static String describe(LostRange range) {
    return range.getFirstOffset() + "-" + range.getLastOffset() + " on " + range.getBrokerId();
  }
}
