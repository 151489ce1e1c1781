package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Timeout.ThreadMode.SEPARATE_THREAD;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Closing flushes nothing, so each test starts from a WAL of 20 synced writes, as after a kill. */
class DamageTest {
  private static final int WRITES = 20;
  private static final int ENTRY_BYTES = 8000;

  @TempDir Path directory;
  private Path wal;
  private Path mark;
  private long walBytesBeforeLastWrite;
  private byte[] markBeforeLastWrite;
  private byte[] markBeforeAnyWrite;

  @BeforeEach
  void write() throws IOException {
    mark = directory.resolve("db/SYNCED");
    try (RocksLogStore store = open()) {
      store.joinCluster("blue");
      wal = Disk.newestWal(directory);
      markBeforeAnyWrite = Files.readAllBytes(mark);
      for (long index = 1; index <= WRITES; index++) {
        walBytesBeforeLastWrite = Files.size(wal);
        markBeforeLastWrite = Files.readAllBytes(mark);
        store.write(puts(1, index, index, ENTRY_BYTES));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7, 4000, ENTRY_BYTES})
  void aWriteThatWasTornBeforeItsSyncIsDropped(int bytesOnDisk) throws IOException {
    Files.write(mark, markBeforeLastWrite);
    Disk.truncate(wal, walBytesBeforeLastWrite + bytesOnDisk);

    assertStartsUnaidedWith(WRITES - 1);
  }

  @Test
  void aWriteWhoseMiddleNeverReachedTheDiskIsDropped() throws IOException {
    Files.write(mark, markBeforeLastWrite);
    Disk.overwrite(wal, walBytesBeforeLastWrite + 1000, new byte[4096]);

    assertStartsUnaidedWith(WRITES - 1);
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 100, 100_000})
  void garbageAfterTheLastWriteIsIgnored(int garbageBytes) throws IOException {
    Files.write(wal, Samples.entry(1, 9, garbageBytes).payload().toByteArray(), APPEND);

    assertStartsUnaidedWith(WRITES);
  }

  @ParameterizedTest
  @ValueSource(bytes = {1, 5, 6, 8, 11})
  @Timeout(value = 60, threadMode = SEPARATE_THREAD)
  void garbageInTheWalThatRocksDbDoesNotUseIsIgnored(byte type) throws IOException {
    Path unused = Disk.files(directory, ".log").get(0);
    assertThat(unused).isEmptyFile();
    Files.write(unused, new byte[] {1, 2, 3, 4, 2, 0, type, 4, 0, 0, 0, 9, 9});

    assertStartsUnaidedWith(WRITES);
  }

  @Test
  void aWellFormedWriteWithoutTheSecretIsNotReplayed(@TempDir Path other) throws IOException {
    long intactBytes = Files.size(wal);
    try (RocksLogStore twin = RocksLogStore.open(other, 1, Samples.SMALL, Duration.ofDays(1))) {
      for (long index = 1; index <= WRITES + 1; index++) {
        twin.write(puts(1, index, index, ENTRY_BYTES));
      }
    }
    byte[] forged = Files.readAllBytes(other.resolve("db").resolve(wal.getFileName()));
    Files.write(wal, Arrays.copyOfRange(forged, (int) intactBytes, forged.length), APPEND);

    assertStartsUnaidedWith(WRITES);
  }

  @Test
  @Timeout(value = 60, threadMode = SEPARATE_THREAD)
  void aManifestWithAFlippedTypeIsDamageAndNoHang() throws IOException {
    byte[] bytes = Files.readAllBytes(manifest());
    int secondFragment = 7 + Byte.toUnsignedInt(bytes[4]);
    Disk.overwrite(manifest(), secondFragment + 6, new byte[] {5});

    assertRefusedAsDamaged("is garbled at byte " + secondFragment);
  }

  @Test
  void zerosAfterTheLastWriteAreIgnored() throws IOException {
    Files.write(wal, new byte[100_000], APPEND);

    assertStartsUnaidedWith(WRITES);
  }

  @Test
  void anEmptyExtraWalIsIgnored() throws IOException {
    Files.createFile(wal.resolveSibling("000000000000900.wal"));

    assertStartsUnaidedWith(WRITES);
  }

  @Test
  void aMarkThatLagsAfterAPowerCutIsHarmless() throws IOException {
    Files.write(mark, markBeforeAnyWrite);

    assertStartsUnaidedWith(WRITES);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 4, 14, 22, 28, 31, 32_768, 80_000, 160_000})
  void aFlippedByteInTheWalIsDamage(int position) throws IOException {
    Disk.flipByte(wal, position);

    assertRefusedAsDamaged("20 writes were synced");
  }

  @Test
  void aHoleInTheWalIsDamageEvenIfTheMarkLags() throws IOException {
    Files.write(mark, markBeforeAnyWrite);
    Disk.overwrite(wal, 40_000, new byte[32_768]);

    assertRefusedAsDamaged("19 writes were synced, but only 3 can be read back");
  }

  @Test
  void aWalCutBetweenTwoSyncedWritesIsDamage() throws IOException {
    Disk.truncate(wal, walBytesBeforeLastWrite);

    assertRefusedAsDamaged("20 writes were synced, but only 19 can be read back");
  }

  @ParameterizedTest
  @ValueSource(strings = {".wal", "CURRENT", "SYNCED"})
  void aMissingFileIsDamage(String suffix) throws IOException {
    Files.delete(Disk.files(directory, suffix).get(0));

    assertRefusedAsDamaged(directory.toString());
  }

  @ParameterizedTest
  @ValueSource(strings = {"identity", "db/SYNCED", "db/CURRENT"})
  void aFlippedByteInASmallFileIsDamage(String name) throws IOException {
    Disk.flipByte(directory.resolve(name), 12);

    assertRefusedAsDamaged(directory.toString());
  }

  @Test
  void anIdentityWithoutItsDatabaseIsDamage() throws IOException {
    MoreFiles.deleteRecursively(directory.resolve("db"), RecursiveDeleteOption.ALLOW_INSECURE);

    assertRefusedAsDamaged("is missing");
  }

  @Test
  void aDatabaseWithoutItsIdentityIsDamage() throws IOException {
    Files.delete(directory.resolve("identity"));

    assertRefusedAsDamaged("identity is missing");
  }

  @Test
  void aDatabaseOfAnotherIncarnationIsDamage() throws IOException {
    new IdentityFile(new Identity("blue", 1, 77), true).write(directory.resolve("identity"));

    assertRefusedAsDamaged("the identity file names 77");
  }

  @Test
  void aManifestCutAnywhereIsDamageUnlessNothingIsLost() throws IOException {
    open().close();
    Path manifest = manifest();
    byte[] whole = Files.readAllBytes(manifest);

    for (int length = 0; ; length += 20) {
      Files.write(manifest, Arrays.copyOf(whole, Math.min(length, whole.length)));
      RocksLogStore store;
      try {
        store = open();
      } catch (StoreDamagedException e) {
        assertThat(length).isLessThan(whole.length);
        continue;
      }
      try (store) {
        assertThat(all(store, 1)).isEqualTo(entries(1, WRITES, ENTRY_BYTES));
        return;
      }
    }
  }

  @Test
  void aTableThatWasDeletedOnTheWordOfTheWalIsNoDamage() {
    try (RocksLogStore store = open(Duration.ofMillis(5))) {
      Path payloads = Disk.largestTable(directory);
      store.write(List.of(new Change.DropSlot(1)));
      await().atMost(Duration.ofSeconds(60)).until(() -> Files.notExists(payloads));
    }

    try (RocksLogStore store = open()) {
      assertThat(all(store, 1)).isEmpty();
    }
  }

  @Test
  void aMissingTableIsDamage() throws IOException {
    open().close();
    Files.delete(Disk.largestTable(directory));

    assertRefusedAsDamaged(".sst");
  }

  @Test
  void aTruncatedTableIsDamage() throws IOException {
    open().close();
    Disk.truncate(Disk.largestTable(directory), 50_000);

    assertRefusedAsDamaged(".sst");
  }

  @Test
  void aFlippedByteInATableIsNeverServedNorForgotten() throws IOException {
    open().close();
    Disk.flipByte(Disk.largestTable(directory), 80_000);

    try (RocksLogStore store = open()) {
      assertThatThrownBy(() -> all(store, 1))
          .isInstanceOf(StoreDamagedException.class)
          .hasMessageContaining("checksum");
      assertThatThrownBy(() -> store.write(puts(2, 1, 1, 10)))
          .isInstanceOf(StoreDamagedException.class);
    }
    assertRefusedAsDamaged("checksum");
  }

  @Test
  void damageThatHousekeepingComesAcrossIsReported() throws IOException {
    open().close();
    Disk.flipByte(Disk.largestTable(directory), 80_000);

    try (RocksLogStore store = open(Duration.ofMillis(5))) {
      store.write(List.of(new Change.TruncatePrefix(1, WRITES)));

      awaitDamage(store);
    }
  }

  @Test
  void damageThatACompactionComesAcrossIsReportedWithoutAnotherWrite() throws IOException {
    try (RocksLogStore store = open()) {
      store.write(puts(2, 1, 500, 200));
    }
    open().close();
    List<Path> tables = Disk.files(directory, ".sst");
    Disk.flipByte(tables.get(tables.size() - 1), 50_000);
    try (RocksLogStore store = open()) {
      store.write(List.of(Samples.row(1, "a", "third index file")));
    }

    try (RocksLogStore store = open(Duration.ofMillis(5))) {
      // The flush of this makes a fourth, and RocksDB merges them.
      store.write(puts(3, 1, 1, 300_000));

      awaitDamage(store);
    }
  }

  @Test
  void aDamagedStoreIsKeptAsideAndANewIncarnationTakesItsPlace() throws IOException {
    Disk.flipByte(wal, 80_000);
    Map<Path, String> evidence = Disk.contents(directory);

    try (DataDirectory locked = DataDirectory.lock(directory, 1)) {
      Identity old = locked.identity().orElseThrow();
      assertThatThrownBy(() -> RocksLogStore.open(locked, Samples.SMALL))
          .isInstanceOf(StoreDamagedException.class);

      assertThat(locked.setAside()).isEqualTo(directory.resolve("damaged-1"));

      try (RocksLogStore store = RocksLogStore.open(locked, Samples.SMALL)) {
        assertThat(store.identity().clusterId()).isEqualTo("blue");
        assertThat(store.identity().incarnation()).isNotEqualTo(old.incarnation());
        assertThat(all(store, 1)).isEmpty();
      }
      assertThat(locked.setAside()).isEqualTo(directory.resolve("damaged-2"));
    }
    assertThat(Disk.contents(directory.resolve("damaged-1"))).isEqualTo(evidence);
  }

  private Path manifest() throws IOException {
    return directory
        .resolve("db")
        .resolve(Files.readString(directory.resolve("db/CURRENT")).strip());
  }

  private static void awaitDamage(RocksLogStore store) {
    await()
        .pollInterval(Duration.ofMillis(10))
        .atMost(Duration.ofSeconds(60))
        .untilAsserted(
            () ->
                assertThatThrownBy(() -> store.rows(9))
                    .isInstanceOf(StoreDamagedException.class)
                    .hasMessageContaining("checksum"));
  }

  /** And carries on, over one more restart. */
  private void assertStartsUnaidedWith(long lastIndex) {
    try (RocksLogStore store = open()) {
      assertThat(all(store, 1)).isEqualTo(entries(1, lastIndex, ENTRY_BYTES));
      store.write(puts(1, lastIndex + 1, lastIndex + 1, ENTRY_BYTES));
    }
    try (RocksLogStore store = open()) {
      assertThat(all(store, 1)).isEqualTo(entries(1, lastIndex + 1, ENTRY_BYTES));
    }
  }

  /** Twice, and without a change to any file. */
  private void assertRefusedAsDamaged(String reason) throws IOException {
    Map<Path, String> before = Disk.contents(directory);
    for (int attempt = 0; attempt < 2; attempt++) {
      assertThatThrownBy(() -> open().close())
          .isInstanceOf(StoreDamagedException.class)
          .hasMessageContaining(reason);
    }
    assertThat(Disk.contents(directory)).isEqualTo(before);
  }

  private RocksLogStore open() {
    return open(Duration.ofDays(1));
  }

  private RocksLogStore open(Duration housekeepingInterval) {
    return RocksLogStore.open(directory, 1, Samples.SMALL, housekeepingInterval);
  }
}
