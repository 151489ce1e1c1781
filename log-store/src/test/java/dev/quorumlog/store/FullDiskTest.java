package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.quorumlog.store.rocks.RocksLogStore;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Another program fills a real disk, a small tmpfs that only a child process sees. */
class FullDiskTest {
  private static final String MOUNT = "mount -t tmpfs -o size=24m tmpfs \"$0\" && exec \"$@\"";
  private static final int COUNT = 800;

  @TempDir Path disk;
  @TempDir Path logs;

  static final class Child {
    public static void main(String[] arguments) throws IOException {
      Path disk = Path.of(arguments[0]);
      for (int entryBytes : new int[] {4000, 9000}) {
        fillOnce(disk, disk.resolve("once-" + entryBytes), entryBytes);
        fillUntilWritesFail(disk, disk.resolve("again-" + entryBytes), entryBytes);
      }
      fillBeforeEachStart(disk, disk.resolve("starts"), 9000);
    }

    private static void fillOnce(Path disk, Path directory, int entryBytes) throws IOException {
      try (RocksLogStore store = openWithEntries(directory, entryBytes)) {
        takeWhatIsFreeNow(disk);
        store.write(puts(2, 1, 3, entryBytes));
        assertDeletingFreesSpace(store, disk, entryBytes);
      }
      Files.delete(disk.resolve("filler"));
    }

    private static void fillUntilWritesFail(Path disk, Path directory, int entryBytes)
        throws IOException {
      try (RocksLogStore store = openWithEntries(directory, entryBytes)) {
        assertThatThrownBy(
                () -> {
                  for (long index = 1; index < 1000; index++) {
                    fill(disk);
                    store.write(puts(2, index, index, entryBytes));
                  }
                })
            .isInstanceOf(StoreFailedException.class);
      }
      fill(disk);
      try (RocksLogStore store = Stores.open(directory, Stores.BRISKLY)) {
        assertDeletingFreesSpace(store, disk, entryBytes);
      }
      Files.delete(disk.resolve("filler"));
    }

    private static void fillBeforeEachStart(Path disk, Path directory, int entryBytes) {
      openWithEntries(directory, entryBytes).close();
      for (int start = 0; start < 3; start++) {
        fill(disk);
        try (RocksLogStore store = Stores.open(directory, Stores.BRISKLY)) {
          assertThat(all(store, 1)).hasSize(COUNT);
          awaitReserve(directory, 1);
        }
      }
    }

    private static void awaitReserve(Path directory, long bytes) {
      Stores.eventually(
          () ->
              assertThat(directory.resolve("db/RESERVE").toFile().length())
                  .isGreaterThanOrEqualTo(bytes));
    }

    private static RocksLogStore openWithEntries(Path directory, int entryBytes) {
      RocksLogStore store = Stores.open(directory, Stores.BRISKLY);
      awaitReserve(directory, Samples.SMALL.segmentBytes() * 5 / 2);
      for (long first = 1; first <= COUNT; first += 10) {
        store.write(puts(1, first, first + 9, entryBytes));
      }
      return store;
    }

    private static void assertDeletingFreesSpace(RocksLogStore store, Path disk, int entryBytes) {
      assertThat(all(store, 1)).isEqualTo(entries(1, COUNT, entryBytes));
      store.write(List.of(new Change.DropSlot(1)));
      // Up to 1.5 MB of what is freed goes to the reserve and to the newest journals.
      Stores.eventually(
          () -> assertThat(disk.toFile().getUsableSpace()).isGreaterThan(COUNT * entryBytes / 2));
    }

    /** Unlike {@link #fill}, this leaves the room that the store gives up while it writes. */
    private static void takeWhatIsFreeNow(Path disk) {
      try {
        Files.write(disk.resolve("filler"), new byte[(int) disk.toFile().getUsableSpace()]);
      } catch (IOException e) {
        assertThat(e).hasMessageContaining("No space left");
      }
    }

    private static void fill(Path disk) {
      assertThatThrownBy(
              () -> {
                try (OutputStream out =
                    Files.newOutputStream(disk.resolve("filler"), CREATE, APPEND)) {
                  while (true) {
                    out.write(new byte[4096]);
                  }
                }
              })
          .isInstanceOf(IOException.class);
    }
  }

  @Test
  void theStoreGoesOnOrStartsAgainAndDeletingFreesSpace() throws Exception {
    assumeTrue(succeedsOnSmallDisk(List.of("true")), "This system lets no user mount a tmpfs");

    boolean hasSucceeded = succeedsOnSmallDisk(Jvm.command(Child.class, disk));

    assertThat(hasSucceeded).as(Files.readString(logs.resolve("output"))).isTrue();
  }

  private boolean succeedsOnSmallDisk(List<String> program) throws Exception {
    List<String> command =
        new ArrayList<>(List.of("env", "unshare", "-rm", "sh", "-c", MOUNT, disk.toString()));
    command.addAll(program);
    Process child =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(logs.resolve("output").toFile())
            .start();
    try {
      return child.waitFor(90, TimeUnit.SECONDS) && child.exitValue() == 0;
    } finally {
      child.destroyForcibly();
    }
  }
}
