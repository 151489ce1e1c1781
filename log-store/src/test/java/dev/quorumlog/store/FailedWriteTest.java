package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.store.rocks.RocksLogStore;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The operating system refuses a write, here because of a limit on the size of files. */
class FailedWriteTest {
  @TempDir Path directory;

  static final class Child {
    public static void main(String[] arguments) {
      try (RocksLogStore store = Stores.open(Path.of(arguments[0]), Duration.ofSeconds(1))) {
        for (int sizeBytes : new int[] {1000, 50 << 20, 1}) {
          try {
            long index = all(store, 1).size() + 1;
            store.write(puts(1, index, index, sizeBytes));
            System.out.println("synced");
          } catch (StoreFailedException e) {
            System.out.println(e.getMessage());
          }
        }
      }
    }
  }

  @Test
  void everyLaterWriteFailsTooAndARestartHasWhatWasSynced() throws Exception {
    // In blocks of 512 or 1,024 bytes: room for the native library, but not for the large write.
    List<String> command =
        new ArrayList<>(List.of("sh", "-c", "ulimit -f 45000; exec \"$@\"", "-"));
    command.addAll(Jvm.command(Child.class, directory));
    Process child =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
    List<String> outcomes = child.inputReader().lines().toList();

    assertThat(child.waitFor()).isZero();
    assertThat(outcomes).hasSize(3).startsWith("synced");
    assertThat(outcomes.get(1)).contains("Cannot write the store in " + directory, ".wal");
    assertThat(outcomes.get(2)).isEqualTo(outcomes.get(1));
    try (RocksLogStore store = Stores.open(directory, Duration.ofSeconds(1))) {
      assertThat(all(store, 1)).isEqualTo(entries(1, 1, 1000));
    }
  }
}
