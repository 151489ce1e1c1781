package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Longs;
import dev.quorumlog.store.directory.DataDirectory;
import dev.quorumlog.store.journal.JournalFiles;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Closing flushes nothing, so each test starts from a journal of 12 synced writes, as after a kill.
 */
class JournalDamageTest {
  private static final int WRITES = 12;
  private static final int ENTRY_BYTES = 8000;
  private static final int BLOCK_BYTES = 4096;

  @TempDir Path directory;
  private Identity identity;
  private Path journal;
  private Path mark;
  private long lastWriteAt;
  private long writeBytes;
  private byte[] markBeforeLastWrite;
  private byte[] markBeforeAnyWrite;

  @BeforeEach
  void write() throws IOException {
    mark = directory.resolve("db/SYNCED");
    journal = JournalFiles.pathOf(directory.resolve("db"), 1);
    try (RocksLogStore store = open()) {
      store.joinCluster("blue");
      identity = store.identity();
      markBeforeAnyWrite = Files.readAllBytes(mark);
      for (long index = 1; index <= WRITES; index++) {
        lastWriteAt = journal.toFile().length();
        markBeforeLastWrite = Files.readAllBytes(mark);
        store.write(puts(1, index, index, ENTRY_BYTES));
      }
      writeBytes = Files.size(journal) - lastWriteAt;
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7, 4000, ENTRY_BYTES})
  void aWriteThatWasTornBeforeItsSyncIsDropped(int bytesOnDisk) throws IOException {
    Files.write(mark, markBeforeLastWrite);
    Disk.truncate(journal, lastWriteAt + bytesOnDisk);

    assertStartsUnaidedWith(WRITES - 1);
  }

  @Test
  void anUnsyncedWriteOfWhichOnlyTheEndArrivedIsDropped() throws IOException {
    Files.write(mark, markBeforeLastWrite);
    byte[] stamp = Bytes.concat(Longs.toByteArray(WRITES), Longs.toByteArray(~(long) WRITES));
    int endOfFirstCopy = Bytes.indexOf(Files.readAllBytes(journal), stamp) + stamp.length;
    Disk.overwrite(journal, lastWriteAt, new byte[endOfFirstCopy - (int) lastWriteAt]);

    assertStartsUnaidedWith(WRITES - 1);
  }

  @Test
  void aDroppedWriteDoesNotComeBackWhenTheIndexGoesBackToItsCopy() throws IOException {
    anUnsyncedWriteOfWhichOnlyTheEndArrivedIsDropped();
    Files.delete(directory.resolve("db/CURRENT"));

    assertStartsUnaidedWith(WRITES);
  }

  @Test
  void aLastWriteThatMayHaveBeenSyncedKeepsItsEntryAsDamaged() throws IOException {
    Files.write(mark, markBeforeLastWrite);
    Disk.damage(directory, Samples.entry(WRITES, 1, ENTRY_BYTES));

    try (RocksLogStore store = open()) {
      assertThat(store.lastHead(1).index()).isEqualTo(WRITES);
      assertThat(Stores.scrub(store, 1)).containsExactly((long) WRITES);
      assertThat(store.identity()).isEqualTo(identity);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 100, 100_000})
  void garbageAfterTheLastWriteIsIgnored(int garbageBytes) throws IOException {
    Files.write(journal, Samples.entry(1, 9, garbageBytes).payload().toByteArray(), APPEND);

    assertStartsUnaidedWith(WRITES);
  }

  @ParameterizedTest
  @ValueSource(bytes = {1, 5, 6, 8, 11})
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void garbageInTheWalThatRocksDbDoesNotUseIsIgnored(byte type) throws IOException {
    Path unused = Disk.files(directory, ".log").get(0);
    assertThat(unused).isEmptyFile();
    Files.write(unused, new byte[] {1, 2, 3, 4, 2, 0, type, 4, 0, 0, 0, 9, 9});

    assertStartsUnaidedWith(WRITES);
  }

  @Test
  void aWellFormedWriteWithoutTheSecretIsNotReplayed(@TempDir Path other) throws IOException {
    try (RocksLogStore twin = Stores.open(other, Stores.NEVER)) {
      for (long index = 1; index <= WRITES + 1; index++) {
        twin.write(puts(1, index, index, ENTRY_BYTES));
      }
    }
    byte[] forged = Files.readAllBytes(Disk.newestWal(other));
    assertThat((long) forged.length).isGreaterThan(Files.size(journal));
    Files.write(
        journal, Arrays.copyOfRange(forged, (int) Files.size(journal), forged.length), APPEND);

    assertStartsUnaidedWith(WRITES);
  }

  @Test
  void zerosAfterTheLastWriteAndAnEmptyExtraJournalAreIgnored() throws IOException {
    Files.write(journal, new byte[100_000], APPEND);
    Files.createFile(journal.resolveSibling("000000000000900.wal"));

    assertStartsUnaidedWith(WRITES);
  }

  @Test
  void aMarkThatLagsAfterAPowerCutIsHarmless() throws IOException {
    Files.write(mark, markBeforeAnyWrite);

    assertStartsUnaidedWith(WRITES);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void anyLostBlockOfASyncedWriteCostsOnlyItsEntry(int block) throws IOException {
    Disk.overwrite(journal, 4 * writeBytes + block * BLOCK_BYTES, new byte[BLOCK_BYTES]);

    try (RocksLogStore store = open()) {
      assertThat(Stores.scrub(store, 1)).isEqualTo(List.of(5L));
      assertThat(store.lastHead(1).index()).isEqualTo(WRITES);
      assertThat(store.identity()).isEqualTo(identity);
    }
  }

  @Test
  void aLostBlockOfAWriteWithManyChangesCostsNone() throws IOException {
    try (RocksLogStore store = open()) {
      store.write(puts(2, 1, 8, 100));
    }
    Path newest = Disk.newestWal(directory);
    assertThat(newest).hasSize(2 * BLOCK_BYTES);
    Disk.overwrite(newest, 0, new byte[BLOCK_BYTES]);

    try (RocksLogStore store = open()) {
      assertThat(all(store, 2)).isEqualTo(entries(1, 8, 100));
      assertThat(store.identity()).isEqualTo(identity);
    }
  }

  @Test
  void aHoleOverTwoWholeWritesCostsTheIncarnationEvenIfTheMarkLags() throws IOException {
    Files.write(mark, markBeforeAnyWrite);
    Disk.overwrite(journal, 3 * writeBytes, new byte[2 * (int) writeBytes]);

    assertKeepsUnderANewIncarnation(3);
  }

  @Test
  void aJournalCutBetweenTwoSyncedWritesCostsTheIncarnation() throws IOException {
    Disk.truncate(journal, lastWriteAt);

    assertKeepsUnderANewIncarnation(WRITES - 1);
  }

  @Test
  void aMissingJournalCostsTheIncarnationButNotTheTables() throws IOException {
    assertStartsUnaidedWith(WRITES);
    try (RocksLogStore store = open()) {
      store.write(puts(1, WRITES + 2, WRITES + 2, ENTRY_BYTES));
    }
    Files.delete(Disk.newestWal(directory));

    assertKeepsUnderANewIncarnation(WRITES + 1);
  }

  @Test
  void aChangeOfIncarnationThatWasCutShortIsFinished() throws IOException {
    Files.writeString(directory.resolve("db/LOST"), "cut short");
    try (DataDirectory locked = DataDirectory.lock(directory, 1)) {
      locked.reincarnate();
    }

    assertKeepsUnderANewIncarnation(WRITES);
  }

  @Test
  void oldWritesInAJournalThatIsUsedAgainAreNotReplayed() throws IOException {
    long lastIndex = 0;
    try (RocksLogStore store = Stores.open(directory, Stores.BRISKLY)) {
      store.write(List.of(Samples.row(2, "opens", "a journal")));
      for (boolean hasOverwritten = false; !hasOverwritten; ) {
        assertThat(++lastIndex).as("writes without overwriting an old journal").isLessThan(5000);
        Path newest = Disk.newestWal(directory);
        long before = newest.toFile().length();
        store.write(puts(2, lastIndex, lastIndex, 1000));
        hasOverwritten =
            newest.equals(Disk.newestWal(directory)) && newest.toFile().length() == before;
      }
    }

    try (RocksLogStore store = open()) {
      assertThat(all(store, 2)).isEqualTo(entries(1, lastIndex, 1000));
      assertThat(store.identity()).isEqualTo(identity);
    }
  }

  /** And carries on, over one more restart. */
  private void assertStartsUnaidedWith(long lastIndex) {
    try (RocksLogStore store = open()) {
      assertThat(store.identity()).isEqualTo(identity);
      assertThat(all(store, 1)).isEqualTo(entries(1, lastIndex, ENTRY_BYTES));
      store.write(puts(1, lastIndex + 1, lastIndex + 1, ENTRY_BYTES));
    }
    try (RocksLogStore store = open()) {
      assertThat(store.identity()).isEqualTo(identity);
      assertThat(all(store, 1)).isEqualTo(entries(1, lastIndex + 1, ENTRY_BYTES));
    }
  }

  private void assertKeepsUnderANewIncarnation(long lastIndex) {
    try (RocksLogStore store = open()) {
      assertThat(store.identity().incarnation()).isNotEqualTo(identity.incarnation());
      assertThat(store.identity().clusterId()).isEqualTo("blue");
      identity = store.identity();
    }
    assertStartsUnaidedWith(lastIndex);
  }

  private RocksLogStore open() {
    return Stores.open(directory, Stores.NEVER);
  }
}
