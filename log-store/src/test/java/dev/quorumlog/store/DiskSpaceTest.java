package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static dev.quorumlog.store.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.store.rocks.RocksLogStore;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Deleted bytes leave the disk with no further write. Each test writes dozens of segments. */
class DiskSpaceTest {
  private static final long OVERHEAD_BYTES = 6 * Samples.SMALL.segmentBytes();
  private static final int ENTRY_BYTES = 10_000;

  @TempDir Path directory;
  private RocksLogStore store;

  @BeforeEach
  void open() {
    store = Stores.open(directory, Duration.ofMillis(10));
  }

  @AfterEach
  void close() {
    store.close();
  }

  @Test
  void retentionLeavesLittleMoreThanItRetains() {
    for (long first = 1; first <= 1000; first += 10) {
      store.write(concat(puts(1, first, first + 9, ENTRY_BYTES), puts(2, first, first + 9, 3000)));
      store.write(
          List.of(
              new Change.TruncatePrefix(1, first - 90), new Change.TruncatePrefix(2, first - 90)));
    }

    awaitDiskUse(100 * (ENTRY_BYTES + 3000));
    assertThat(all(store, 1)).isEqualTo(entries(901, 1000, ENTRY_BYTES));
    assertThat(all(store, 2)).isEqualTo(entries(901, 1000, 3000));
  }

  @Test
  void aSlowSlotKeepsNeitherTheBytesNorTheFilesOfABusyOne() {
    for (long i = 1; i <= 100; i++) {
      store.write(concat(puts(1, 10 * i, 10 * i + 9, ENTRY_BYTES), puts(2, i, i, 400)));
    }
    store.write(List.of(new Change.TruncatePrefix(1, 2000)));

    awaitDiskUse(100 * 400);
    Stores.eventually(() -> assertThat(Disk.files(directory, ".sst")).hasSizeLessThan(16));
    assertThat(all(store, 2)).isEqualTo(entries(1, 100, 400));
  }

  @Test
  void aDroppedSlotThatHadAThirdOfEachFileGivesItBack() {
    for (long first = 1; first <= 300; first += 3) {
      store.write(
          concat(puts(1, first, first + 2, ENTRY_BYTES), puts(2, first, first + 2, 20_000)));
    }
    store.write(List.of(new Change.DropSlot(1)));

    awaitDiskUse(300 * 20_000 * 11 / 10);
    assertThat(all(store, 2)).isEqualTo(entries(1, 300, 20_000));
  }

  @Test
  void entriesThatAreReplacedOrRemovedGiveTheirSpaceBack() {
    for (long first = 1; first <= 600; first += 10) {
      store.write(puts(1, first, first + 9, ENTRY_BYTES));
    }
    List<Change> compaction = new ArrayList<>(puts(1, 201, 400, 500));
    for (long index = 1; index <= 200; index++) {
      compaction.add(new Change.RemoveEntry(1, index));
    }
    store.write(concat(compaction, List.of(new Change.TruncateSuffix(1, 401, 600))));

    awaitDiskUse(200 * 500);
    assertThat(all(store, 1)).isEqualTo(entries(201, 400, 500));
  }

  @Test
  void smallEntriesAndRowsGiveTheirSpaceBack() {
    for (long first = 1; first <= 20_000; first += 500) {
      store.write(puts(1, first, first + 499, 200));
      store.write(List.of(row(1, "row " + first, Samples.entry(first, 1, 9000).toString())));
    }
    assertThat(Disk.usedBytes(directory)).isGreaterThan(20_000 * 200);
    store.write(List.of(new Change.DropSlot(1)));

    awaitDiskUse(0);
  }

  @Test
  void theJournalOfOneVeryLargeWriteIsNotKept() {
    store.write(puts(1, 1, 500, ENTRY_BYTES));
    store.write(List.of(row(1, "a", "the next segment")));

    awaitDiskUse(500 * ENTRY_BYTES);
  }

  @Test
  void aDeletionIsFinishedAfterARestart() {
    store.close();
    store = Stores.open(directory, Duration.ofDays(1));
    for (long first = 1; first <= 500; first += 10) {
      store.write(puts(1, first, first + 9, ENTRY_BYTES));
    }
    store.write(List.of(new Change.TruncateSuffix(1, 251, 500), new Change.TruncatePrefix(1, 250)));
    store.close();

    open();

    awaitDiskUse(ENTRY_BYTES);
    assertThat(all(store, 1)).isEqualTo(entries(250, 250, ENTRY_BYTES));
  }

  private void awaitDiskUse(long keptBytes) {
    Stores.eventually(
        () -> assertThat(Disk.usedBytes(directory)).isLessThan(keptBytes + OVERHEAD_BYTES));
  }

  private static List<Change> concat(List<Change> first, List<Change> second) {
    List<Change> both = new ArrayList<>(first);
    both.addAll(second);
    return both;
  }
}
