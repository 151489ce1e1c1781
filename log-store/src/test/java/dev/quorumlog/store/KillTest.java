package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.directory.DataDirectory;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Another process writes, flushes, changes format and collects garbage until it is killed. */
class KillTest {
  private static final int BUSY = 1;
  private static final int SLOW = 2;
  private static final int BUSY_BYTES = 30_000;
  private static final int SLOW_BYTES = 500;
  private static final int RETAINED = 20;
  private static final int LINES_BEFORE_KILL = 60;

  @TempDir Path directory;
  @TempDir Path temporary;

  /** Prints each index once it is synced. */
  static final class Child {
    public static void main(String[] arguments) {
      try (RocksLogStore store = Stores.openAsItIs(Path.of(arguments[0]), Duration.ofMillis(2))) {
        Entry last = store.lastHead(SLOW);
        for (long index = last == null ? 1 : last.index() + 1; !System.out.checkError(); index++) {
          store.write(
              List.of(
                  new Change.PutEntry(BUSY, Samples.entry(index, 1, BUSY_BYTES)),
                  new Change.PutEntry(SLOW, Samples.entry(index, 1, SLOW_BYTES)),
                  new Change.TruncatePrefix(BUSY, index - RETAINED)));
          System.out.println(index);
          // The first kill comes about now.
          if (index >= LINES_BEFORE_KILL) {
            store.raiseFormat();
          }
        }
      }
    }
  }

  @Test
  void everySyncedWriteSurvivesWhole() throws Exception {
    for (int kill = 0; kill < Integer.getInteger("kills", 3); kill++) {
      Process child = start();
      long synced = 0;
      try {
        BufferedReader out = child.inputReader();
        for (int line = 0; line < LINES_BEFORE_KILL + kill * 37 % 200; line++) {
          synced = Long.parseLong(out.readLine());
        }
        assertThatThrownBy(() -> DataDirectory.lock(directory, 1))
            .isInstanceOf(StoreRefusedException.class)
            .hasMessageContaining("in use by broker 1 (pid " + child.pid() + ")")
            .hasMessageContaining("pid " + ProcessHandle.current().pid());
      } finally {
        child.destroyForcibly().waitFor();
      }

      try (RocksLogStore store = Stores.openAsItIs(directory, Stores.NEVER)) {
        long last = store.lastHead(SLOW).index();
        assertThat(last).isGreaterThanOrEqualTo(synced);
        assertThat(all(store, SLOW)).isEqualTo(entries(1, last, SLOW_BYTES));
        assertThat(all(store, BUSY)).isEqualTo(entries(last - RETAINED, last, BUSY_BYTES));
      }
    }
    assertThat(temporary).isDirectoryNotContaining("glob:**/librocksdb*");
  }

  private Process start() throws IOException {
    return new ProcessBuilder(Jvm.command(Child.class, directory, "-Djava.io.tmpdir=" + temporary))
        .redirectError(ProcessBuilder.Redirect.DISCARD)
        .start();
  }
}
