package dev.quorumlog.store;

import static org.awaitility.Awaitility.await;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/**
 * Measures the space that the store takes under retention, and its start with many slots. It is not
 * part of the build's tests; docs/internals/storage.md has the command. Bytes written come from
 * Linux's /proc.
 */
class StoreBenchmark {
  private static final StoreOptions OPTIONS =
      new StoreOptions(Long.getLong("memoryMiB", 256) << 20);
  private static final int WRITE_BYTES = Integer.getInteger("writeKiB", 256) << 10;
  private static final Path DIRECTORY = Path.of("target", "benchmark");

  /** Appends entries to slots in turn, with a row for each, as producers would cause. */
  private static final class Load {
    final long[] lastIndexes;
    final ByteString payload;
    final ByteString row = ByteString.copyFrom(new byte[64]);
    int turn;

    Load(int slots, int entryBytes) {
      lastIndexes = new long[slots];
      payload = Samples.entry(1, 1, entryBytes).payload();
    }

    List<Change> nextWrite() {
      List<Change> changes = new ArrayList<>();
      for (int i = 0; i < WRITE_BYTES / payload.size(); i++) {
        int slot = turn++ % lastIndexes.length;
        long index = ++lastIndexes[slot];
        Position at = new Position(index * 45, index * payload.size(), turn, turn);
        changes.add(
            new Change.PutEntry(slot, new Entry(index, 1, Entry.Kind.RECORDS, at, payload)));
        if (i < lastIndexes.length) {
          changes.add(new Change.PutRow(slot, "producer", row));
        }
      }
      return changes;
    }
  }

  /** What the whole process has used, RocksDB's threads included. */
  private record Usage(long nanos, long cpuNanos, long writtenBytes) {
    static Usage now() throws IOException {
      long written =
          Files.readAllLines(Path.of("/proc/self/io")).stream()
              .filter(line -> line.startsWith("wchar:"))
              .mapToLong(line -> Long.parseLong(line.substring("wchar:".length()).strip()))
              .sum();
      Duration cpu = ProcessHandle.current().info().totalCpuDuration().orElseThrow();
      return new Usage(System.nanoTime(), cpu.toNanos(), written);
    }

    Usage elapsed() throws IOException {
      Usage now = now();
      return new Usage(now.nanos - nanos, now.cpuNanos - cpuNanos, now.writtenBytes - writtenBytes);
    }
  }

  @Test
  void retention() throws IOException {
    System.out.println(
        "| 2,000 MB written, 200 MB retained | Peak MB | MB after 15 s idle | Files"
            + " | CPU s/GB | Bytes written a byte |");
    System.out.println("| 12 slots " + retention(false));
    System.out.println("| and a slow slot that keeps all " + retention(true));
  }

  private static String retention(boolean withSlowSlot) throws IOException {
    int slots = 12;
    int entryBytes = 16 << 10;
    long bytes = 2_000_000_000;
    long keptEntries = 200_000_000 / slots / entryBytes;
    Load load = new Load(slots, entryBytes);
    long peakBytes = 0;
    String row;
    try (RocksLogStore store = openEmpty()) {
      Usage start = Usage.now();
      long writes = bytes / WRITE_BYTES;
      for (long write = 1; write <= writes; write++) {
        List<Change> changes = load.nextWrite();
        if (withSlowSlot && write % 10 == 0) {
          changes.add(new Change.PutEntry(slots, Samples.entry(write, 1, 1000)));
        }
        if (write % 50 == 0 || write == writes) {
          for (int slot = 0; slot < slots; slot++) {
            changes.add(new Change.TruncatePrefix(slot, load.lastIndexes[slot] - keptEntries));
          }
          peakBytes = Math.max(peakBytes, Disk.usedBytes(DIRECTORY));
        }
        store.write(changes);
      }
      LockSupport.parkNanos(Duration.ofSeconds(15).toNanos());
      Usage used = start.elapsed();
      row =
          "| %d | %d | %d | %.2f | %.2f |"
              .formatted(
                  peakBytes / 1_000_000,
                  Disk.usedBytes(DIRECTORY) / 1_000_000,
                  Disk.files(DIRECTORY, "").size(),
                  (double) used.cpuNanos / bytes,
                  (double) used.writtenBytes / bytes);
    }
    return row;
  }

  @Test
  void start() throws IOException {
    int slots = 50_000;
    Load load = new Load(slots, 1 << 10);
    try (RocksLogStore store = openEmpty()) {
      while (load.turn < 3 * slots) {
        store.write(load.nextWrite());
      }
    }
    Usage start = Usage.now();
    try (RocksLogStore store = RocksLogStore.open(DIRECTORY, 1, OPTIONS)) {
      Usage opening = start.elapsed();
      long found = 0;
      for (int slot = 0; slot < slots; slot++) {
        found += store.rows(slot).size();
        found += store.heads(slot, 1, store.lastHead(slot).index(), 10).size();
      }
      System.out.printf(
          "Open in %d ms; %d rows and heads of %d slots read in %d ms more%n",
          opening.nanos / 1_000_000,
          found,
          slots,
          (start.elapsed().nanos - opening.nanos) / 1_000_000);
    }
  }

  private static RocksLogStore openEmpty() throws IOException {
    deleteDirectory();
    RocksLogStore store = RocksLogStore.open(DIRECTORY, 1, OPTIONS);
    store.raiseFormat();
    // It is written once in a directory's life, and is no cost of any entry.
    await()
        .until(
            () ->
                DIRECTORY.resolve("db/RESERVE").toFile().length()
                    >= OPTIONS.segmentBytes() * 5 / 2);
    return store;
  }

  @AfterAll
  static void deleteDirectory() throws IOException {
    if (Files.exists(DIRECTORY)) {
      MoreFiles.deleteRecursively(DIRECTORY, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }
}
