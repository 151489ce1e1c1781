package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.entry;
import static dev.quorumlog.store.Samples.puts;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Writes that put an entry where there was one. */
class ReplacedEntryTest {
  @TempDir Path directory;

  @Test
  void replacingALongSuffixInOneWriteKeepsTheOtherEntriesOfItsJournal() {
    StoreOptions roomy = new StoreOptions(64 << 20);
    try (RocksLogStore store = RocksLogStore.open(directory, 1, roomy, Stores.NEVER)) {
      store.raiseFormat();
      store.write(puts(1, 1, 300, 5000));
      store.write(puts(2, 1, 10, 5000));
      List<Change> changes = new ArrayList<>(List.of(new Change.TruncateSuffix(1, 1, 300)));
      changes.addAll(puts(1, 1, 300, 100));
      store.write(changes);
    }
    try (RocksLogStore store = RocksLogStore.open(directory, 1, roomy, Stores.NEVER)) {
      store.write(puts(3, 1, 10, 9000));

      assertThat(all(store, 2)).isEqualTo(entries(1, 10, 5000));
    }
  }

  @Test
  void aDamagedPayloadIsNotTakenForTheOneThatItReplacedInTheSameWrite() throws IOException {
    Entry later = entry(1, 2, 1000);
    try (RocksLogStore store = open()) {
      store.write(
          List.of(new Change.PutEntry(1, entry(1, 1, 1000)), new Change.PutEntry(1, later)));
    }
    Disk.damage(directory, later);

    try (RocksLogStore store = open()) {
      assertThat(Stores.readable(store, 1)).isEmpty();
      assertThat(store.lastHead(1).term()).isEqualTo(2);
    }
  }

  @Test
  void anEntryThatIsPutAsDamagedHasNoPayloadFromTheSameWrite() {
    DamagedEntry damaged = new DamagedEntry(entry(1, 2, StoreReader.HEAD_BYTES), 1000);
    try (RocksLogStore store = open()) {
      store.write(
          List.of(
              new Change.PutEntry(1, entry(1, 1, 1000)), new Change.PutDamagedEntry(1, damaged)));

      assertThat(store.entries(1, 1, 1, 5000)).isEqualTo(new Entries(List.of(), damaged));
    }
  }

  /** Otherwise a power cut could leave the new head with a torn payload, and so lose the entry. */
  @Test
  void aPayloadIsSyncedBeforeItsHeadReplacesAnother(@TempDir Path other) throws IOException {
    Path events = other.resolve("events.jfr");
    try (RocksLogStore store = open();
        Recording recording = new Recording()) {
      recording.enable("jdk.FileWrite").withoutThreshold();
      recording.enable("jdk.FileForce").withoutThreshold();
      recording.start();
      store.write(puts(1, 1, 1, 9000));
      store.write(puts(1, 1, 1, 8000));
      store.write(puts(1, 2, 2, 9000));
      recording.dump(events);
    }

    assertThat(
            RecordingFile.readAllEvents(events).stream()
                .filter(event -> String.valueOf(event.getString("path")).endsWith(".wal"))
                .filter(event -> event.getString("path").startsWith(directory.toString()))
                .sorted(Comparator.comparing(RecordedEvent::getStartTime))
                .map(event -> event.getEventType().getName().replace("jdk.File", "")))
        .containsExactly("Write", "Force", "Write", "Force", "Write", "Force", "Write", "Force");
  }

  private RocksLogStore open() {
    return Stores.open(directory, Stores.NEVER);
  }
}
