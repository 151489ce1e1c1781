package dev.quorumlog.broker.core.scrub;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.reflect.Reflection;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.Disk;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Identity;
import dev.quorumlog.store.MemoryLogStore;
import dev.quorumlog.store.StoreFailedException;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Every entry here is damaged, so the reports show what was read and in which order. */
class LogWalkTest {
  private static final int ENTRY_BYTES = 5000;

  private final MemoryLogStore store = new MemoryLogStore(new Identity("", 1, 1));
  private final List<ScrubbedLog> logs = new ArrayList<>();
  private final List<String> reported = new ArrayList<>();
  private long failingSlot = -1;
  private int failuresLeft;

  private final class Log implements ScrubbedLog {
    private final int entries;
    private long slot;

    Log(long slot, int entries) {
      this.entries = entries;
      moveTo(slot);
      logs.add(this);
    }

    void moveTo(long other) {
      slot = other;
      for (int index = 1; index <= entries; index++) {
        ByteString payload = ByteString.copyFrom(new byte[ENTRY_BYTES]);
        Entry entry = new Entry(index, 1, Entry.Kind.values()[0], Position.START, payload);
        store.write(List.of(new Change.PutEntry(slot, entry)));
        store.damage(slot, index);
      }
    }

    @Override
    public boolean exists() {
      return true;
    }

    @Override
    public Extent extent() {
      return new Extent(slot, entries, (long) entries * ENTRY_BYTES);
    }

    @Override
    public void report(DamagedEntry entry) {
      reported.add(slot + "/" + entry.head().index());
    }
  }

  @Test
  void aPassMayStartAtAnyEntryAndReadsEachOnce() {
    new Log(1, 4);
    new Log(2, 0);
    new Log(3, 1);
    Set<String> starts = new TreeSet<>();
    for (int seed = 0; seed < 100; seed++) {
      reported.clear();
      finish(walk(seed), 1);
      assertThat(reported).containsExactlyInAnyOrder("1/1", "1/2", "1/3", "1/4", "3/1");
      starts.add(reported.get(0));
    }
    assertThat(starts).hasSize(5);
  }

  @Test
  void fiftyThousandEmptyLogsTakeTwoHundredReads() {
    for (int slot = 1; slot <= 50_000; slot++) {
      new Log(slot, 0);
    }
    assertThat(finish(walk(1), 1 << 20)).isEqualTo(196);
  }

  @Test
  void aLogThatASnapshotReplacesIsReadInItsNewSlot() {
    Log log = new Log(1, 2);
    LogWalk walk = walk(1);
    log.moveTo(2);
    finish(walk, 1);
    assertThat(reported).containsExactly("2/1", "2/2");
  }

  @Test
  void aReadThatFailsIsTriedAgain() {
    assertThat(unreadableAfterFailing(Checked.MAX_TRIES - 1)).isZero();
    assertThat(reported).containsExactlyInAnyOrder("1/1", "2/1");
  }

  @Test
  void aLogThatCannotBeReadIsCountedAndHoldsUpNoOther() {
    assertThat(unreadableAfterFailing(Integer.MAX_VALUE)).isEqualTo(1);
    assertThat(reported).containsExactly("2/1");
  }

  private int unreadableAfterFailing(int times) {
    failingSlot = new Log(1, 1).slot;
    new Log(2, 1);
    failuresLeft = times;
    LogWalk walk = walk(1);
    finish(walk, 1 << 20);
    return walk.progress().unreadable();
  }

  /** Says how many steps that took. */
  private static int finish(LogWalk walk, int stepBytes) {
    int steps = 0;
    for (; !walk.isDone(); steps++) {
      walk.step(stepBytes, step -> {});
    }
    assertThat(walk.progress().remainingBytes()).isZero();
    return steps;
  }

  @SuppressWarnings("unchecked") // The walk calls only Disk.read.
  private LogWalk walk(int seed) {
    StoreReader flaky =
        Reflection.newProxy(
            StoreReader.class,
            (proxy, method, arguments) -> {
              if (method.getName().equals("scrub")
                  && arguments[0].equals(failingSlot)
                  && failuresLeft-- > 0) {
                throw new StoreFailedException("Input/output error", null);
              }
              return method.invoke(store, arguments);
            });
    Disk disk =
        Reflection.newProxy(
            Disk.class,
            (proxy, method, arguments) -> {
              var read = (Function<StoreReader, Object>) arguments[0];
              ((Consumer<Object>) arguments[1]).accept(read.apply(flaky));
              return null;
            });
    return new LogWalk(disk, logs, new SplittableRandom(seed));
  }
}
