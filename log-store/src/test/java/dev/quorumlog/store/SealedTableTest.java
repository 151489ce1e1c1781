package dev.quorumlog.store;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Table;
import dev.quorumlog.store.index.Tuning;
import dev.quorumlog.store.journal.TableFormat;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.rocksdb.RocksIterator;

/**
 * Holds the journal's writer to RocksDB's own reader, so that a new RocksDB cannot break it unseen.
 */
class SealedTableTest {
  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5})
  void rocksDbHoldsEveryLargePayloadInTheFileThatItWasWrittenTo(long seed) throws Exception {
    Random random = new Random(seed);
    List<ByteString> large = new ArrayList<>();
    try (RocksLogStore store = Stores.open(directory, Stores.NEVER)) {
      for (long index = 1; index <= 60; ) {
        List<Change> changes = new ArrayList<>();
        for (int left = 1 + random.nextInt(6); left > 0; left--) {
          // Around the limits of a varint, of staying in the journal, and of the writer's buffer.
          int size =
              List.of(300, 4096, 16_384, 65_536, 150_000).get(random.nextInt(5))
                  + random.nextInt(3)
                  - 1;
          Entry entry = Samples.entry(index++, 1, size);
          changes.add(new Change.PutEntry(random.nextInt(3), entry, random.nextBoolean()));
          if (size >= 4096) {
            large.add(entry.payload());
          }
        }
        store.write(changes);
      }
    }
    Set<Object> journals = new HashSet<>();
    for (Path journal : Disk.files(directory, ".wal")) {
      journals.add(Files.getAttribute(journal, "fileKey"));
    }
    Stores.open(directory, Stores.NEVER).close();

    Path path = directory.resolve("db");
    try (Tuning tuning = new Tuning(Samples.SMALL);
        Database database = Database.openReadOnly(path, tuning);
        RocksIterator all = database.rocks().newIterator(database.sealed())) {
      List<ByteString> held = new ArrayList<>();
      for (all.seekToFirst(); all.isValid(); all.next()) {
        held.add(ByteString.copyFrom(database.rocks().get(database.sealed(), all.key())));
      }
      all.status();
      held.removeIf(ByteString::isEmpty);
      assertThat(held).containsExactlyInAnyOrderElementsOf(large);
      database.rocks().verifyChecksum();
      int keys = 0;
      for (Table table : database.tables()) {
        if (table.kind() == Table.Kind.SEALED) {
          assertThat(journals).contains(Files.getAttribute(path.resolve(table.name()), "fileKey"));
          keys += TableFormat.readKeys(path.resolve(table.name())).size();
        }
      }
      assertThat(keys).isEqualTo(large.size());
    }
  }
}
