package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Mutation;
import dev.quorumlog.store.journal.JournalChannel;
import dev.quorumlog.store.journal.JournalContents;
import dev.quorumlog.store.journal.JournalFiles;
import dev.quorumlog.store.journal.Stamp;
import dev.quorumlog.store.rocks.RocksLogStore;
import dev.quorumlog.store.wal.WalFile;
import dev.quorumlog.store.wal.WalWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Writes of several fragments, in format 2. In these stores a fragment has at most 64 KiB. */
class WalFramingTest {
  private static final Stamp STAMP = new Stamp(42);
  private static final int FRAGMENT_BYTES = 64 << 10;

  @TempDir Path directory;

  @Test
  void mutationsOfEverySizeAroundAFragmentsEndAreReadBack() throws Exception {
    Random random = new Random(1);
    List<String> written = new ArrayList<>();
    try (JournalChannel file = channel()) {
      WalWriter wal = new WalWriter(file, STAMP, Samples.SMALL.segmentBytes());
      for (int write = 1; write <= 70; write++) {
        file.beginWrite(1);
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
    try (JournalChannel file = channel()) {
      WalWriter wal = new WalWriter(file, STAMP, Samples.SMALL.segmentBytes());
      file.beginWrite(1);
      wal.begin(1);
      wal.add(filledWith(1));
      abandoned = Files.readAllBytes(onlyWal().path());
      file.beginWrite(1);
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

  @ParameterizedTest
  @ValueSource(ints = {0, 4, 14, 22, 28, 31, 2000})
  void aFlippedByteCostsTheWritesFromThereOnAndTheIncarnation(int offset) throws IOException {
    Identity before;
    long secondWriteAt;
    try (RocksLogStore store = open()) {
      before = store.identity();
      store.write(puts(1, 1, 1, 8000));
      secondWriteAt = Files.size(Disk.newestWal(directory));
      store.write(puts(1, 2, 2, 8000));
    }
    Disk.flipByte(Disk.newestWal(directory), secondWriteAt + offset);

    try (RocksLogStore store = open()) {
      assertThat(all(store, 1)).isEqualTo(entries(1, 1, 8000));
      assertThat(store.identity().incarnation()).isNotEqualTo(before.incarnation());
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
    onlyWal()
        .replay(
            afterWrite,
            Long.MAX_VALUE,
            new JournalContents.Replay() {
              @Override
              public void add(Mutation mutation) {
                read.add(describe(mutation));
              }

              @Override
              public void endWrite() {}
            });
    return read;
  }

  private WalFile onlyWal() throws IOException {
    return WalFile.read(JournalFiles.pathOf(directory, 1), STAMP);
  }

  private JournalChannel channel() {
    return new JournalChannel(
        new JournalFiles(directory, Samples.SMALL.segmentBytes()), new DirectIo(directory));
  }

  private RocksLogStore open() {
    return Stores.openAsItIs(directory, Stores.NEVER);
  }
}
