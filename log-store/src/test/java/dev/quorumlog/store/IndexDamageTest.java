package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.directory.DataDirectory;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Each test starts from tables of every kind, a mirror, and a journal with writes of its own. */
class IndexDamageTest {
  private static final int[] SIZES = {100, 1000, 9000};
  private static final int COUNT = 12;

  @TempDir Path directory;
  @TempDir Path copies;
  private Identity identity;

  @BeforeEach
  void write() {
    for (long first = 1; first <= COUNT; first += 4) {
      try (RocksLogStore store = open(directory)) {
        store.joinCluster("blue");
        identity = store.identity();
        for (int size : SIZES) {
          store.write(puts(size, first, first + 3, size));
        }
        store.write(List.of(Samples.row(0, "vote", "for " + first)));
      }
    }
  }

  @Test
  @Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aFlippedByteInAnyFileCostsAtMostOneEntry() throws IOException {
    Random random = new Random(1);
    for (Path file : Disk.allFiles(directory)) {
      for (int flip = 0; flip < Integer.getInteger("flips", 2); flip++) {
        long at = random.nextLong(Files.size(file));
        assertLosesAtMost(1, file + " at " + at, file, copy -> Disk.flipByte(copy, at));
      }
    }
  }

  @Test
  void aFileThatHoldsNoPayloadCanBeLostOrCutAtNoCost() throws IOException {
    for (Path file : Disk.allFiles(directory)) {
      if (!file.toString().endsWith(".wal")
          && (!file.toString().endsWith(".sst") || isIndex(file))) {
        assertLosesAtMost(0, file + " deleted", file, Files::delete);
        assertLosesAtMost(
            0, file + " cut", file, copy -> Disk.truncate(copy, Files.size(copy) / 2));
      }
    }
  }

  @Test
  void aFormatThatHasTurnedIntoAnotherDigitIsDamageAndCostsNothing() throws IOException {
    assertLosesAtMost(
        0,
        "format",
        directory.resolve("identity"),
        copy -> Disk.overwrite(copy, "format=".length(), new byte[] {'7'}));
  }

  @Test
  void aSmallFileThatOpensButCannotBeReadCostsNothing() throws IOException {
    for (String name : List.of("identity", "db/SYNCED", "db/CURRENT")) {
      assertLosesAtMost(
          0,
          name,
          directory.resolve(name),
          copy -> {
            Files.delete(copy);
            Files.createSymbolicLink(copy, directory);
          });
    }
  }

  @Test
  void aMirrorThatAnEarlierReleaseHasLeftBehindIsNotGoneBackTo() throws IOException {
    open(directory).close();
    Disk.copy(directory, copies);
    try (RocksLogStore store = open(directory)) {
      store.write(puts(50, 1, 3, 100));
    }
    open(directory).close();
    // That release deletes every journal, and knows no mirror.
    for (Path journal : Disk.files(directory, ".wal")) {
      Files.delete(journal);
    }
    Path mirror = directory.resolve("db/mirror");
    MoreFiles.deleteRecursively(mirror, RecursiveDeleteOption.ALLOW_INSECURE);
    Files.move(copies.resolve("db/mirror"), mirror);
    Files.writeString(directory.resolve("db/DAMAGED"), "has every block checked");
    Path table = indexTables().get(0);
    Disk.flipByte(table, 20);

    try (RocksLogStore store = open(directory)) {
      assertLost(0, store, "left behind");
      assertThat(all(store, 50)).isEqualTo(entries(1, 3, 100));
    }
  }

  @Test
  void garbageAfterATableOfTheIndexCostsNothing() throws IOException {
    assertLosesAtMost(
        0,
        "grown",
        indexTables().get(0),
        copy -> Disk.overwrite(copy, Files.size(copy), new byte[100]));
  }

  @Test
  void aManifestCutAnywhereCostsNothing() throws IOException {
    for (long length = 0; length < Files.size(manifest()); length += 97) {
      long kept = length;
      assertLosesAtMost(0, "cut to " + kept, manifest(), copy -> Disk.truncate(copy, kept));
    }
  }

  @Test
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aManifestWithAFlippedTypeIsMendedAndNoHang() throws IOException {
    int typeOfSecond = 7 + Byte.toUnsignedInt(Files.readAllBytes(manifest())[4]) + 6;

    assertLosesAtMost(
        0, "type", manifest(), copy -> Disk.overwrite(copy, typeOfSecond, new byte[] {5}));
  }

  @Test
  void theScrubberMendsEitherCopyWhileTheStoreIsOpen() throws IOException {
    try (RocksLogStore store = open(directory)) {
      Path table = indexTables().get(0);
      byte[] intact = Files.readAllBytes(table);
      for (Path file : List.of(table, mirrorOf(table))) {
        long before = store.fileRepairs();
        Disk.flipByte(file, 20);

        Stores.scrub(store, 0);

        assertThat(file).hasBinaryContent(intact);
        assertThat(store.fileRepairs()).isEqualTo(before + 1);
        assertLost(0, store, file.toString());
      }
    }
  }

  @Test
  void damageThatACompactionComesAcrossIsMendedAndWritesGoOn() throws IOException {
    try (RocksLogStore store = open(directory)) {
      store.write(puts(50, 1, 1000, 200));
    }
    open(directory).close();
    Path table =
        indexTables().stream()
            .max(Comparator.comparingLong(file -> file.toFile().length()))
            .orElseThrow();
    Disk.flipByte(table, Files.size(table) / 2);

    try (RocksLogStore store = Stores.open(directory, Stores.BRISKLY)) {
      for (long index = 1; index <= 10; index++) {
        store.write(puts(7, index, index, 600_000));
      }
      Stores.eventually(() -> assertThat(store.fileRepairs()).isEqualTo(1));
      Stores.eventually(() -> assertThat(table).doesNotExist());
      assertThat(all(store, 50)).isEqualTo(entries(1, 1000, 200));
      assertThat(all(store, 7)).isEqualTo(entries(1, 10, 600_000));
    }
  }

  @Test
  void damageToBothCopiesCostsTheIncarnationAndOnlyTheEntriesThatItHits() throws IOException {
    try (RocksLogStore store = open(directory)) {
      List<Change> changes = new ArrayList<>(puts(49, 1, 200, 200));
      changes.addAll(puts(50, 1, 400, 200));
      changes.addAll(puts(51, 1, 200, 200));
      store.write(changes);
    }
    open(directory).close();
    Disk.damage(directory, Samples.entry(300, 1, 200));

    try (RocksLogStore store = open(directory)) {
      assertThatThrownBy(() -> all(store, 50)).isInstanceOf(StoreDamagedException.class);
    }

    try (RocksLogStore store = open(directory)) {
      IndexLoss loss = IndexLoss.decode(store.rows(0).get(IndexLoss.ROW));
      long firstLost = loss.firstLostIndex(50).orElseThrow();
      assertThat(firstLost).isBetween(260L, 300L);
      assertThat(all(store, 50)).isEqualTo(entries(1, firstLost - 1, 200));
      for (long slot : List.of(49, 51)) {
        assertThat(loss.firstLostIndex(slot)).isEmpty();
        assertThat(all(store, slot)).isEqualTo(entries(1, 200, 200));
      }
      assertThat(store.identity().incarnation()).isNotEqualTo(identity.incarnation());
      identity = store.identity();
      assertLost(0, store, "salvaged");
    }
  }

  @Test
  void aStoreWithNoManifestInEitherPlaceIsKeptAsideAndANewIncarnationTakesItsPlace()
      throws IOException {
    Files.delete(mirrorOf(manifest()));
    Files.delete(manifest());

    try (DataDirectory locked = DataDirectory.lock(directory, 1)) {
      Map<Path, String> evidence = Disk.contents(directory.resolve("db"));
      assertThatThrownBy(() -> RocksLogStore.open(locked, Samples.SMALL))
          .isInstanceOf(StoreDamagedException.class);
      assertThat(locked.setAside()).isEqualTo(directory.resolve("damaged-1"));
      try (RocksLogStore store = RocksLogStore.open(locked, Samples.SMALL)) {
        assertThat(store.identity().clusterId()).isEqualTo("blue");
        assertThat(store.identity().incarnation()).isNotEqualTo(identity.incarnation());
        assertThat(all(store, 100)).isEmpty();
      }
      assertThat(Disk.contents(directory.resolve("damaged-1/db"))).containsAllEntriesOf(evidence);
    }
  }

  @Test
  void anIdentityWithoutItsDatabaseIsDamage() throws IOException {
    MoreFiles.deleteRecursively(directory.resolve("db"), RecursiveDeleteOption.ALLOW_INSECURE);

    assertRefusedAsDamaged("is missing");
  }

  @Test
  void aDatabaseWithoutEitherIdentityFileIsDamage() throws IOException {
    Files.delete(directory.resolve("identity"));
    Files.delete(directory.resolve("identity.copy"));

    assertRefusedAsDamaged("identity is missing");
  }

  @Test
  void aDatabaseOfAnotherIncarnationIsDamage() {
    try (DataDirectory locked = DataDirectory.lock(directory, 1)) {
      locked.update(file -> file.with(new Identity("blue", 1, 77)));
    }

    assertRefusedAsDamaged("the identity file names 77");
  }

  private interface Harm {
    void to(Path file) throws IOException;
  }

  private void assertLosesAtMost(int entries, String what, Path file, Harm harm)
      throws IOException {
    MoreFiles.deleteDirectoryContents(copies, RecursiveDeleteOption.ALLOW_INSECURE);
    Disk.copy(directory, copies);
    harm.to(copies.resolve(directory.relativize(file)));
    try (RocksLogStore store = open(copies)) {
      assertLost(entries, store, what);
    } catch (RuntimeException e) {
      throw new AssertionError(what, e);
    }
  }

  private void assertLost(int atMost, RocksLogStore store, String what) {
    int lost = 0;
    for (int size : SIZES) {
      List<Entry> readable = Stores.readable(store, size);
      assertThat(readable).as(what).isSubsetOf(entries(1, COUNT, size));
      assertThat(store.heads(size, 1, COUNT, COUNT)).as(what).hasSize(COUNT);
      lost += COUNT - readable.size();
    }
    assertThat(lost).as(what).isLessThanOrEqualTo(atMost);
    assertThat(store.rows(0).get("vote").toStringUtf8()).as(what).isEqualTo("for 9");
    assertThat(store.identity()).as(what).isEqualTo(identity);
  }

  private void assertRefusedAsDamaged(String reason) {
    assertThatThrownBy(() -> open(directory).close())
        .isInstanceOf(StoreDamagedException.class)
        .hasMessageContaining(reason);
  }

  private List<Path> indexTables() {
    return Disk.files(directory, ".sst").stream().filter(this::isIndex).toList();
  }

  private boolean isIndex(Path table) {
    return Files.exists(mirrorOf(table));
  }

  private Path mirrorOf(Path file) {
    return directory.resolve("db/mirror").resolve(file.getFileName() + ".copy");
  }

  private Path manifest() throws IOException {
    return directory
        .resolve("db")
        .resolve(Files.readString(directory.resolve("db/CURRENT")).strip());
  }

  private static RocksLogStore open(Path directory) {
    return Stores.open(directory, Stores.NEVER);
  }
}
