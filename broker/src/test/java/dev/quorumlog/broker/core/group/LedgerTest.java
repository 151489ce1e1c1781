package dev.quorumlog.broker.core.group;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.TableLeader;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class LedgerTest {
  private static final Slot SLOT = new Slot("g", 1, 0);

  private final List<Reply<Long>> open = new ArrayList<>();
  private final List<Refusal> refusals = new ArrayList<>();
  private final Reply<Long> reply = Reply.of(index -> {}, refusals::add);
  private final Ledger ledger =
      new Ledger(
          new TableLeader() {
            @Override
            public void write(List<Row> rows, Reply<Long> written) {
              open.add(written);
            }

            @Override
            public void confirm(Reply<Long> confirmed) {
              open.add(confirmed);
            }
          });

  @Test
  void aPutThatIsRefusedAsBusyHidesNoOpenOne() {
    put(1);
    while (open.size() < Limits.WAITING_CALLS) {
      ledger.confirm(reply);
    }

    put(2);

    assertThat(refusals).containsExactly(Ledger.BUSY);
    assertThat(ledger.latestPut(SLOT).getOffset()).isEqualTo(1);
  }

  @Test
  void theLatestPutIsKnownUntilTheLastWriteOfItsSlotEnds() {
    put(1);
    put(2);

    open.get(0).done(1L);
    assertThat(ledger.latestPut(SLOT).getOffset()).isEqualTo(2);
    open.get(1).done(2L);
    assertThat(ledger.latestPut(SLOT)).isNull();
    assertThat(ledger.isBeingWritten(SLOT)).isFalse();
  }

  private void put(long offset) {
    var stored = StoredOffset.newBuilder().setOffset(offset).build();
    ledger.putOffsets(new TreeMap<>(Map.of(SLOT, stored)), reply);
  }
}
