package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.store.rocks.RocksLogStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** RocksDB cannot make its next tables, since folders have their names. Each write is a segment. */
@Timeout(value = 40, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class FailedFlushTest {
  private static final int ENTRY_BYTES = 600_000;

  @TempDir Path directory;

  @Test
  void aQuietStoreFlushesAgainAndLetsGoOfTheJournal() throws IOException {
    try (RocksLogStore store = Stores.open(directory, Stores.BRISKLY)) {
      blockTables(2);
      store.write(puts(1, 1, 1, ENTRY_BYTES));

      Stores.eventually(() -> assertThat(Disk.files(directory, ".wal")).isEmpty());
      assertThat(all(store, 1)).isEqualTo(entries(1, 1, ENTRY_BYTES));
    }
  }

  @Test
  void writesFailInsteadOfHangingIfNoFlushWorks() throws IOException {
    List<Path> folders;
    try (RocksLogStore store = Stores.open(directory, Stores.NEVER)) {
      folders = blockTables(100);
      store.write(puts(1, 1, 1, ENTRY_BYTES));
      store.write(puts(1, 2, 2, ENTRY_BYTES));

      assertThatThrownBy(
              () -> {
                store.write(puts(1, 3, 3, ENTRY_BYTES));
                store.write(puts(1, 4, 4, ENTRY_BYTES));
              })
          .isInstanceOf(StoreFailedException.class)
          .hasMessageContaining("flush");
    }
    for (Path folder : folders) {
      Files.deleteIfExists(folder);
    }
    try (RocksLogStore store = Stores.open(directory, Stores.NEVER)) {
      assertThat(all(store, 1)).isEqualTo(entries(1, 3, ENTRY_BYTES));
    }
  }

  private List<Path> blockTables(int count) throws IOException {
    long last =
        Disk.files(directory, "").stream()
            .map(file -> file.getFileName().toString())
            .filter(name -> name.startsWith("OPTIONS-"))
            .mapToLong(name -> Long.parseLong(name.replaceAll("\\D", "")))
            .max()
            .orElseThrow();
    List<Path> folders = new ArrayList<>();
    for (long number = last + 1; number <= last + count; number++) {
      folders.add(Files.createDirectory(directory.resolve("db/%06d.sst".formatted(number))));
    }
    return folders;
  }
}
