package dev.quorumlog.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.store.directory.DataDirectory;
import dev.quorumlog.store.directory.IdentityFile;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DataDirectoryTest {
  @TempDir Path directory;

  @Test
  void aNewDirectoryHasNoIdentityUntilAStoreIsMade() throws IOException {
    Files.createDirectory(directory.resolve("lost+found"));

    try (DataDirectory locked = DataDirectory.lock(directory, 4)) {
      assertThat(locked.identity()).isEmpty();
      try (RocksLogStore store = RocksLogStore.open(locked, Samples.SMALL)) {
        assertThat(locked.identity()).contains(store.identity());
      }
    }
  }

  @Test
  void anotherBrokersDirectoryIsRefused() throws IOException {
    RocksLogStore.open(directory, 1, Samples.SMALL).close();

    assertRefusedUntouched(2, "belongs to broker 1, but this is broker 2");
  }

  @Test
  void aNewerFormatIsRefused() throws IOException {
    Files.writeString(directory.resolve("identity"), "format=4\nwhatever comes next\n");

    assertRefusedUntouched(1, "has format 4, but this release reads only formats 2 and 3");
    assertThat(directory.resolve("lock")).doesNotExist();
  }

  @Test
  void aDirectoryOfOtherFilesIsRefused() throws IOException {
    Files.writeString(directory.resolve("meta.properties"), "node.id=1\n");

    assertRefusedUntouched(1, "not quorumlog's, such as meta.properties");
    assertThat(directory.resolve("lock")).doesNotExist();
  }

  @Test
  void aFileIsRefused() throws IOException {
    Path file = Files.createFile(directory.resolve("file"));

    assertThatThrownBy(() -> DataDirectory.lock(file, 1))
        .isInstanceOf(StoreRefusedException.class)
        .hasMessageContaining("is not a directory");
    assertThatThrownBy(() -> DataDirectory.lock(file.resolve("below"), 1))
        .isInstanceOf(StoreRefusedException.class)
        .hasMessageContaining("cannot be used");
  }

  @Test
  void aDirectoryIsLockedUntilItIsClosed() throws IOException {
    DataDirectory first = DataDirectory.lock(directory, 1);
    assertRefusedUntouched(2, "already in use by broker 1");

    first.close();

    DataDirectory.lock(directory, 2).close();
  }

  @Test
  void aCrashDuringTheFirstStartIsNotDamage() throws IOException {
    Identity planned = new Identity("", 1, 55);
    Files.write(directory.resolve("identity"), new IdentityFile(2, planned, false).encode());
    Files.createDirectory(directory.resolve("db"));

    try (RocksLogStore store = RocksLogStore.open(directory, 1, Samples.SMALL)) {
      assertThat(store.identity()).isEqualTo(planned);
    }
  }

  @Test
  void onlyTheOwnerCanEnterADirectoryThatOthersCouldBefore() throws IOException {
    Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
    RocksLogStore.open(directory, 1, Samples.SMALL).close();

    for (Path folder : List.of(directory, directory.resolve("db"))) {
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder)))
          .isEqualTo("rwx------");
    }
  }

  @Test
  void theFormatRisesOnlyWhenAskedAndRewritesNoTable() throws IOException {
    try (RocksLogStore store = Stores.openAsItIs(directory, Stores.NEVER)) {
      store.write(Samples.puts(1, 1, 40, 20_000));
    }
    try (RocksLogStore store = Stores.openAsItIs(directory, Stores.NEVER)) {
      assertThat(directory.resolve("identity")).content().startsWith("format=2\n");
      Path table = Disk.largestTable(directory);
      byte[] before = Files.readAllBytes(table);

      store.raiseFormat();

      assertThat(directory.resolve("identity")).content().startsWith("format=3\n");
      assertThat(table).hasBinaryContent(before);
      assertThat(Samples.all(store, 1)).isEqualTo(Samples.entries(1, 40, 20_000));
    }
  }

  private void assertRefusedUntouched(int brokerId, String reason) throws IOException {
    Map<Path, String> before = Disk.contents(directory);
    assertThatThrownBy(() -> RocksLogStore.open(directory, brokerId, Samples.SMALL))
        .isInstanceOf(StoreRefusedException.class)
        .hasMessageContaining(directory.toString())
        .hasMessageContaining(reason);
    assertThat(Disk.contents(directory)).isEqualTo(before);
  }
}
