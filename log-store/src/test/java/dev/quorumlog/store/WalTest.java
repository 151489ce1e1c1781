package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Longs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.rocksdb.FlushOptions;

/** Writes of several fragments. In these stores a fragment has at most 64 KiB. */
class WalTest {
  private static final Stamp STAMP = new Stamp(42);
  private static final int FRAGMENT_BYTES = 64 << 10;

  @TempDir Path directory;

  @Test
  void mutationsOfEverySizeAroundAFragmentsEndAreReadBack() throws Exception {
    Random random = new Random(1);
    List<String> written = new ArrayList<>();
    try (WalWriter wal = writer()) {
      for (int write = 1; write <= 70; write++) {
        wal.begin(write);
        for (int size : new int[] {FRAGMENT_BYTES - write, 0, 2 * FRAGMENT_BYTES - 40 - write}) {
          byte[] value = new byte[size];
          random.nextBytes(value);
          Mutation mutation = new Mutation(Mutation.PUT, new byte[] {(byte) write, 7}, value);
          wal.add(mutation);
          written.add(describe(mutation));
        }
        wal.sync();
      }
    }

    assertThat(replayed(0)).isEqualTo(written);
    assertThat(replayed(68)).isEqualTo(written.subList(68 * 3, 70 * 3));
  }

  @Test
  void fragmentsOfTwoAttemptsAtOneWriteDoNotMakeAWholeOne() throws Exception {
    byte[] abandoned;
    try (WalWriter wal = writer()) {
      wal.begin(1);
      wal.add(filledWith(1));
      abandoned = Files.readAllBytes(onlyWal().path());
      wal.begin(1);
      wal.add(filledWith(2));
      wal.sync();
    }
    assertThat(abandoned).hasSize(FRAGMENT_BYTES);
    assertThat(replayed(0)).containsExactly(describe(filledWith(2)));

    Disk.overwrite(onlyWal().path(), 0, abandoned);

    assertThat(onlyWal().lastWrite()).isEqualTo(Stamp.NO_WRITE);
    assertThat(onlyWal().highestBegun()).isEqualTo(1);
  }

  @Test
  void aRefusedWriteLeavesNothingThoughPartOfItWasWritten() {
    try (RocksLogStore store = open()) {
      List<Change> bad = new ArrayList<>(puts(2, 1, 4, 50_000));
      bad.add(new Change.PutEntry(2, Samples.entry(-4, 1, 10)));
      assertThatThrownBy(() -> store.write(bad)).isInstanceOf(IllegalArgumentException.class);
      store.write(puts(1, 1, 1, 1000));
      store.write(puts(1, 2, 2, 1000));
    }

    try (RocksLogStore store = open()) {
      assertThat(all(store, 1)).isEqualTo(entries(1, 2, 1000));
      assertThat(all(store, 2)).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, FRAGMENT_BYTES, 2 * FRAGMENT_BYTES + 4096})
  void anUnsyncedWriteThatLacksAnyBlockIsDroppedWhole(int lostAt) throws IOException {
    Path mark = directory.resolve("db/SYNCED");
    byte[] markBefore;
    try (RocksLogStore store = open()) {
      markBefore = Files.readAllBytes(mark);
      store.write(puts(1, 1, 2, 80_000));
    }
    Files.write(mark, markBefore);
    Disk.overwrite(Disk.newestWal(directory), lostAt, new byte[4096]);

    try (RocksLogStore store = open()) {
      assertThat(all(store, 1)).isEmpty();
    }
  }

  @Test
  void aWalIsKeptWhileItsWritesAreInNoTable() throws IOException {
    WalFiles files = new WalFiles(directory, 1 << 20);
    files.next(1, 0).close();
    files.next(11, 0).close();
    files.next(21, 9).close();
    assertThat(directory.toFile().list()).hasSize(3);

    files.next(31, 19).close();

    assertThat(directory.toFile().list())
        .containsExactlyInAnyOrder(
            "000000000000011.wal", "000000000000021.wal", "000000000000031.wal");
  }

  @Test
  void onlyAWriteThatIsInATableCountsAsFlushed() throws Exception {
    NativeLibrary.load();
    try (Tuning tuning = new Tuning(Samples.SMALL);
        Database database = Database.open(directory, tuning, true);
        WalWriter wal = writer();
        Batch batch = new Batch(database, wal, 1 << 20);
        FlushOptions andWait = new FlushOptions()) {
      for (long write = 1; write <= 2; write++) {
        wal.begin(write);
        batch.put(Keys.lastWrite(), Longs.toByteArray(write));
        batch.syncAndApply();
        batch.clear();
        assertThat(database.lastFlushedWrite()).isEqualTo(write - 1);
        database.flush(andWait);
        assertThat(database.lastFlushedWrite()).isEqualTo(write);
      }
    }
  }

  private static Mutation filledWith(int filler) {
    byte[] value = new byte[FRAGMENT_BYTES + 1000];
    Arrays.fill(value, (byte) filler);
    return new Mutation(Mutation.PUT, new byte[1], value);
  }

  private static String describe(Mutation mutation) {
    return mutation.kind()
        + Arrays.toString(mutation.key())
        + mutation.value().length
        + " "
        + Arrays.hashCode(mutation.value());
  }

  private List<String> replayed(long afterWrite) throws Exception {
    List<String> read = new ArrayList<>();
    onlyWal().replay(afterWrite, mutation -> read.add(describe(mutation)));
    return read;
  }

  private WalFile onlyWal() throws IOException {
    List<WalFile> wals = WalFile.readAll(directory, STAMP);
    assertThat(wals).hasSize(1);
    return wals.get(0);
  }

  private WalWriter writer() throws IOException {
    long segmentBytes = Samples.SMALL.segmentBytes();
    return new WalWriter(new WalFiles(directory, segmentBytes), STAMP, 1, segmentBytes);
  }

  private RocksLogStore open() {
    return RocksLogStore.open(directory, 1, Samples.SMALL, Duration.ofDays(1));
  }
}
