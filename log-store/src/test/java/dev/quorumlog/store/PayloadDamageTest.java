package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Entries of 1,000 bytes are flushed to tables, and those of 9,000 stay in their journal. */
class PayloadDamageTest {
  private static final int COUNT = 20;

  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource({"1000,false", "1000,true", "9000,false", "9000,true"})
  void aFlippedByteCostsOneEntryUntilItIsPutAgain(int size, boolean inTable) throws IOException {
    write(size, inTable);
    Entry victim = Samples.entry(7, 1, size);
    Disk.damage(directory, victim);

    try (RocksLogStore store = Stores.open(directory, Stores.BRISKLY)) {
      DamagedEntry damaged = new DamagedEntry(store.heads(1, 7, 7, 1).get(0), size);
      assertThat(store.entries(1, 1, COUNT, 1 << 20))
          .isEqualTo(new Entries(entries(1, 6, size), damaged));
      assertThat(store.entries(1, 8, COUNT, 1 << 20))
          .isEqualTo(new Entries(entries(8, COUNT, size), null));
      assertThat(Stores.scrub(store, 1)).containsExactly(7L);

      store.write(List.of(new Change.PutEntry(1, victim)));

      assertThat(all(store, 1)).isEqualTo(entries(1, COUNT, size));
    }
    try (RocksLogStore store = Stores.open(directory, Stores.NEVER)) {
      assertThat(Stores.scrub(store, 1)).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1000, 9000})
  void aTableThatHasLostItsEndStillGivesWhatItHas(int size) throws IOException {
    write(size, true);
    Path table = Disk.largestTable(directory);
    Disk.truncate(table, Files.size(table) - 300);

    try (RocksLogStore store = Stores.open(directory, Stores.BRISKLY)) {
      assertThat(all(store, 1)).isEqualTo(entries(1, COUNT, size));
      store.write(List.of(new Change.TruncatePrefix(1, COUNT)));
      Stores.eventually(() -> assertThat(table).doesNotExist());
      assertThat(all(store, 1)).isEqualTo(entries(COUNT, COUNT, size));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1000, 9000})
  void aMissingTableCostsOnlyItsEntries(int size) throws IOException {
    write(size, true);
    Files.delete(Disk.largestTable(directory));

    try (RocksLogStore store = Stores.open(directory, Stores.BRISKLY)) {
      store.write(puts(2, 1, 100, size));
      assertThat(Stores.scrub(store, 1)).hasSize(COUNT);
      store.write(puts(1, 1, COUNT, size));
      assertThat(Stores.scrub(store, 1)).isEmpty();
      assertThat(all(store, 2)).isEqualTo(entries(1, 100, size));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1000, 9000})
  void collectionKeepsATableUntilItsDamagedEntryIsRepaired(int size) throws IOException {
    write(size, true);
    Path table = Disk.largestTable(directory);
    Disk.damage(directory, Samples.entry(COUNT, 1, size));

    try (RocksLogStore store = Stores.open(directory, Stores.BRISKLY)) {
      store.write(List.of(new Change.TruncatePrefix(1, COUNT - 1)));
      byte[] moved = Samples.entry(COUNT - 1, 1, size).payload().toByteArray();
      Stores.eventually(
          () ->
              assertThat(Disk.allFiles(directory))
                  .anyMatch(file -> !file.equals(table) && Disk.has(file, moved)));
      assertThat(table).exists();

      store.write(puts(1, COUNT, COUNT, size));

      Stores.eventually(() -> assertThat(table).doesNotExist());
      assertThat(all(store, 1)).isEqualTo(entries(COUNT - 1, COUNT, size));
    }
  }

  @Test
  void inATableOfFormat2AFlippedByteCostsOneBlock() throws IOException {
    try (RocksLogStore store = Stores.openAsItIs(directory, Stores.NEVER)) {
      store.write(puts(1, 1, 5, 40_000));
    }
    Stores.open(directory, Stores.NEVER).close();
    Disk.damage(directory, Samples.entry(3, 1, 40_000));

    try (RocksLogStore store = Stores.open(directory, Stores.NEVER)) {
      assertThat(Stores.scrub(store, 1)).containsExactly(3L);
      assertThat(Stores.readable(store, 1)).hasSize(4);
    }
  }

  private void write(int size, boolean inTable) {
    try (RocksLogStore store = Stores.open(directory, Stores.NEVER)) {
      store.write(puts(1, 1, COUNT, size));
    }
    if (inTable) {
      Stores.open(directory, Stores.NEVER).close();
    }
  }
}
