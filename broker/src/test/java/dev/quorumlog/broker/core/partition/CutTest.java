package dev.quorumlog.broker.core.partition;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.Identity;
import dev.quorumlog.store.MemoryLogStore;
import java.util.List;
import org.junit.jupiter.api.Test;

class CutTest {
  private static final LogRange RANGE = new LogRange(7, 1, 3);

  private final MemoryLogStore store = new MemoryLogStore(new Identity("c", 1, 1));

  @Test
  void aJumpInStampsFromWallClocksAgesNothingBeforeItAndPinsNothingAfterIt() {
    append(1, 100);
    append(2, 200);
    append(3, 9000);

    assertThat(Cut.firstYoungByWall(store, RANGE, 0, 250, 500)).isEqualTo(100);
    assertThat(Cut.firstYoungByWall(store, RANGE, 0, 650, 500)).isEqualTo(200);
    assertThat(Cut.firstYoungByWall(store, RANGE, 0, 750, 500)).isEqualTo(Long.MAX_VALUE);
  }

  @Test
  void wallTimeHoldsNoBatchThatTheLogsOwnClockStamped() {
    append(1, 100);
    append(2, 200);
    append(3, 300);

    assertThat(Cut.firstYoungByWall(store, RANGE, 1, 350, 500)).isEqualTo(Long.MAX_VALUE);
    assertThat(Cut.firstYoungByWall(store, RANGE, 2, 650, 500)).isEqualTo(Long.MAX_VALUE);
  }

  private void append(long index, long stamp) {
    ByteString batch = new BatchBuilder().append(0, null, null).buildShared();
    var position = new Position(index, index * batch.size(), 0, stamp);
    var entry = new Entry(index, 1, Entry.Kind.RECORDS, position, batch);
    store.write(List.of(new Change.PutEntry(RANGE.slot(), entry)));
  }
}
