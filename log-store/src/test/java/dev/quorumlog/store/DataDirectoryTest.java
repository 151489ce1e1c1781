package dev.quorumlog.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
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
    Files.writeString(directory.resolve("identity"), "format=3\nwhatever comes next\n");

    assertRefusedUntouched(1, "has format 3, but this release reads only format 2");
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
  void anotherClustersDirectoryIsRefused() {
    try (DataDirectory locked = DataDirectory.lock(directory, 1);
        RocksLogStore store = RocksLogStore.open(locked, Samples.SMALL)) {
      locked.requireCluster("any");
      store.joinCluster("blue");
      locked.requireCluster("blue");

      assertThatThrownBy(() -> locked.requireCluster("green"))
          .isInstanceOf(StoreRefusedException.class)
          .hasMessageContaining("belongs to cluster blue, but this is cluster green");
    }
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
    new IdentityFile(planned, false).write(directory.resolve("identity"));
    Files.createDirectory(directory.resolve("db"));

    try (RocksLogStore store = RocksLogStore.open(directory, 1, Samples.SMALL)) {
      assertThat(store.identity()).isEqualTo(planned);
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
