package dev.quorumlog.store.index;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.store.StoreOptions;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.rocksdb.WriteOptions;

class DatabaseTest {
  @TempDir Path directory;

  @Test
  void aFlushCanBeAskedForAgainWhileEveryMemtableWaitsForTheFlushThread() throws Exception {
    NativeLibrary.load();
    try (Tuning tuning = new Tuning(new StoreOptions(StoreOptions.MIN_MEMORY_BYTES));
        Database database = Database.open(directory, tuning, true, true);
        WriteOptions unlogged = new WriteOptions().setDisableWAL(true)) {
      database.rocks().pauseBackgroundWork();
      try {
        for (byte key = 0; key < StoreOptions.MEMTABLES; key++) {
          database.rocks().put(database.index(), unlogged, new byte[] {key}, new byte[1]);
          database.startFlush();
        }
        database.startFlush();
      } finally {
        database.rocks().continueBackgroundWork();
      }
      database.awaitFlushes(0);

      assertThat(
              database.rocks().getLiveFilesMetaData().stream().mapToLong(f -> f.numEntries()).sum())
          .isEqualTo(StoreOptions.MEMTABLES);
    }
  }
}
