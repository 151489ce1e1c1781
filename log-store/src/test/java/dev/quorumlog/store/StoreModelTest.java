package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entry;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** RocksDB answers as the store in memory does, while housekeeping runs as fast as it can. */
class StoreModelTest {
  private static final int[] SIZES = {0, 40, 256, 257, 3000, 4095, 4096, 30_000, 70_000};

  @TempDir Path directory;

  /** Makes random changes that keep the promises of {@link Change}. */
  private static final class Workload {
    final Random random;
    final long[] slots = {1, 2, 3, 4};
    final long[] firstKept = new long[slots.length];
    final long[] next = new long[slots.length];
    long lastSlot = slots.length;
    long term;

    Workload(long seed) {
      random = new Random(seed);
    }

    List<Change> write() {
      List<Change> changes = new ArrayList<>();
      if (random.nextInt(30) == 0) {
        int source = random.nextInt(slots.length);
        changes.add(new Change.CopyEntries(++lastSlot, slots[source], held(source), next[source]));
        changes.add(new Change.DropSlot(slots[source]));
        slots[source] = lastSlot;
      }
      for (int left = 1 + random.nextInt(12); left > 0; left--) {
        changes.add(change(random.nextInt(slots.length)));
      }
      return changes;
    }

    private Change change(int which) {
      long slot = slots[which];
      int dice = random.nextInt(100);
      if (dice < 70) {
        long index = dice < 60 ? next[which]++ : held(which);
        return new Change.PutEntry(
            slot,
            entry(index, ++term, SIZES[random.nextInt(SIZES.length)]),
            random.nextInt(3) == 0);
      } else if (dice < 78) {
        return new Change.RemoveEntry(slot, held(which));
      } else if (dice < 81) {
        long last = next[which];
        next[which] = Math.max(firstKept[which], last - random.nextInt(8));
        return new Change.TruncateSuffix(slot, next[which], last);
      } else if (dice < 83) {
        firstKept[which] = held(which);
        return new Change.TruncatePrefix(slot, firstKept[which]);
      } else if (dice < 95) {
        return Samples.row(slot, "row " + random.nextInt(5), "value " + random.nextInt());
      }
      return new Change.RemoveRow(slot, "row " + random.nextInt(5));
    }

    private long held(int which) {
      return random.nextLong(firstKept[which], next[which] + 1);
    }

    Function<StoreReader, List<Object>> reads() {
      int which = random.nextInt(slots.length);
      long slot = slots[which];
      long first = held(which) - 2;
      long last = held(which) + 10;
      int limit = random.nextInt(100_000);
      long offset = 10 * held(which);
      return store ->
          Arrays.asList(
              store.entries(slot, first, last, limit),
              store.heads(slot, first, last, limit % 10),
              store.lastHead(slot),
              store.firstHeadWhere(slot, first, last, position -> position.endOffset() > offset),
              store.rows(slot));
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void anyHistoryReadsTheSame(long seed) {
    Workload workload = new Workload(seed);
    MemoryLogStore model = new MemoryLogStore(new Identity("", 1, 1));
    for (int run = 0; run < 3; run++) {
      try (RocksLogStore store = Stores.openAsItIs(directory, Duration.ofMillis(2))) {
        for (int i = 0; i < 150; i++) {
          // It starts in format 2, is restarted so, and changes format under load.
          if (run == 1 && i == 50) {
            store.raiseFormat();
          }
          List<Change> changes = workload.write();
          model.write(changes);
          store.write(changes);
          Function<StoreReader, List<Object>> reads = workload.reads();
          assertThat(reads.apply(store)).isEqualTo(reads.apply(model));
        }
        for (long slot = 1; slot <= workload.lastSlot; slot++) {
          assertThat(all(store, slot)).isEqualTo(all(model, slot));
          assertThat(store.rows(slot)).isEqualTo(model.rows(slot));
        }
      }
    }
  }

  @Test
  void aReaderThatRacesWithDeletionSeesOnlyWholeEntries() {
    try (RocksLogStore store = open()) {
      store.write(Samples.puts(1, 1, 8, 20_000));
      AtomicBoolean done = new AtomicBoolean();
      CompletableFuture<Void> reader =
          CompletableFuture.runAsync(
              () -> {
                do {
                  List<Entry> entries = all(store, 1);
                  assertThat(entries).hasSize(8);
                  entries.forEach(e -> assertThat(e).isEqualTo(entry(e.index(), e.term(), 20_000)));
                } while (!done.get());
              });
      try {
        for (long term = 2; term < 400; term++) {
          store.write(List.of(new Change.PutEntry(1, entry(1 + term % 8, term, 20_000))));
        }
      } finally {
        done.set(true);
      }
      reader.join();
    }
  }

  private RocksLogStore open() {
    return Stores.open(directory, Duration.ofMillis(2));
  }
}
