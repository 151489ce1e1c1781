package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * In a WAL that is used again, a write that never arrived leaves old bytes and not a short file.
 */
class RecycledWalTest {
  private static final int ENTRY_BYTES = 20_000;

  @TempDir Path directory;
  private long lastIndex;
  private Path wal;
  private Path mark;
  private byte[] walBefore;
  private byte[] markBefore;
  private int lastWriteAt;

  /** Stops once a write has gone into the middle of an old file, where it is not the first. */
  @BeforeEach
  void write() throws IOException {
    mark = directory.resolve("db/SYNCED");
    try (RocksLogStore store = open()) {
      boolean hasOverwritten = false;
      while (!hasOverwritten || lastWriteAt < ENTRY_BYTES) {
        assertThat(++lastIndex).as("writes without overwriting an old WAL").isLessThan(2000);
        wal = Disk.newestWal(directory);
        walBefore = Files.readAllBytes(wal);
        markBefore = Files.readAllBytes(mark);
        store.write(puts(1, lastIndex, lastIndex, ENTRY_BYTES));
        lastWriteAt = -1;
        if (wal.equals(Disk.newestWal(directory))) {
          lastWriteAt = Arrays.mismatch(walBefore, Files.readAllBytes(wal));
          hasOverwritten = lastWriteAt + 2 * ENTRY_BYTES < walBefore.length;
        }
      }
    }
  }

  @Test
  void oldRecordsPastTheEndAreNotReplayed() {
    assertHolds(lastIndex);
  }

  @Test
  void aWriteThatWasTornBeforeItsSyncIsDropped() throws IOException {
    Files.write(mark, markBefore);
    int tear = lastWriteAt + ENTRY_BYTES / 2;
    Disk.overwrite(wal, tear, Arrays.copyOfRange(walBefore, tear, tear + 4096));

    assertHolds(lastIndex - 1);
  }

  @Test
  void aSyncedWriteThatTheDiskLostIsDamage() throws IOException {
    Files.write(wal, walBefore);

    assertThatThrownBy(this::open).isInstanceOf(StoreDamagedException.class);
  }

  @Test
  void aFlippedByteBeforeTheLastWriteIsDamage() throws IOException {
    Disk.flipByte(wal, 100);

    assertThatThrownBy(this::open).isInstanceOf(StoreDamagedException.class);
  }

  private void assertHolds(long index) {
    try (RocksLogStore store = open()) {
      assertThat(all(store, 1)).isEqualTo(entries(1, index, ENTRY_BYTES));
    }
  }

  private RocksLogStore open() {
    return RocksLogStore.open(directory, 1, Samples.SMALL, Duration.ofDays(1));
  }
}
