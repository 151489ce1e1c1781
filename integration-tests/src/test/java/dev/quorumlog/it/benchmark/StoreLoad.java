package dev.quorumlog.it.benchmark;

import static com.google.common.base.Preconditions.checkState;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.LogStore;
import dev.quorumlog.store.StoreOptions;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/**
 * Works one store, of whichever release is on the class path, and prints a line for each measure.
 * CPU and bytes written are the whole process's, and come from Linux's /proc.
 */
final class StoreLoad {
  private static final StoreOptions OPTIONS = new StoreOptions(256 << 20);
  private static final boolean IS_RELEASE = Boolean.getBoolean("release");
  private static final int READ_BYTES = 1 << 20;

  /** Long enough for a store to have done what a write leaves for later. */
  private static final Duration SETTLING = Duration.ofMillis(1200);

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

  private final Path directory;
  private final ByteString payload;
  private final ByteString row = ByteString.copyFrom(new byte[64]);
  private final long[] lastIndexes;
  private final int entriesInWrite;
  private int turn;

  private StoreLoad(Path directory, int entryBytes, int slots, int entriesInWrite) {
    this.directory = directory;
    this.entriesInWrite = entriesInWrite;
    byte[] bytes = new byte[entryBytes];
    new Random(1).nextBytes(bytes);
    payload = ByteString.copyFrom(bytes);
    lastIndexes = new long[slots];
  }

  /** Takes a directory, an entry's bytes, the slots, the entries in a write, and the writes. */
  public static void main(String[] arguments) throws Exception {
    int[] numbers = Arrays.stream(arguments).skip(1).mapToInt(Integer::parseInt).toArray();
    new StoreLoad(Path.of(arguments[0]), numbers[0], numbers[1], numbers[2]).run(numbers[3]);
  }

  /** The first half of the writes and a first reading only warm the JVM. */
  private void run(int writes) throws Exception {
    try (LogStore store = open()) {
      write(store, writes);
      LockSupport.parkNanos(SETTLING.toNanos());
      Usage start = Usage.now();
      write(store, writes);
      long nanos = start.elapsed().nanos;
      LockSupport.parkNanos(SETTLING.toNanos());
      Usage used = start.elapsed();
      double bytes = (double) writes * entriesInWrite * payload.size();
      System.out.println("written (MB/s)=" + bytes * 1e3 / nanos);
      System.out.println("CPU to write (s/GB)=" + used.cpuNanos / bytes);
      System.out.println("bytes written for each byte=" + used.writtenBytes / bytes);
      read(store);
      start = Usage.now();
      read(store);
      System.out.println("CPU to read (s/GB)=" + start.elapsed().cpuNanos / (2 * bytes));
      // A restart should meet a journal that is partly filled, as it usually does.
      write(store, Math.min(writes, (20 << 20) / (entriesInWrite * payload.size())) / 2);
    }
    Usage start = Usage.now();
    try (LogStore store = open()) {
      for (int slot = 0; slot < lastIndexes.length; slot++) {
        checkState(store.lastHead(slot).index() == lastIndexes[slot]);
      }
      System.out.println("restart (ms)=" + start.elapsed().nanos / 1e6);
    }
  }

  /** Appends entries to slots in turn, with a row for each, as producers would cause. */
  private void write(LogStore store, int writes) {
    for (int write = 0; write < writes; write++) {
      List<Change> changes = new ArrayList<>();
      for (int i = 0; i < entriesInWrite; i++) {
        int slot = turn++ % lastIndexes.length;
        long index = ++lastIndexes[slot];
        Position at = new Position(index * 45, index * payload.size(), turn, turn);
        Entry entry = new Entry(index, 1, Entry.Kind.RECORDS, at, payload);
        // One replica in three leads.
        changes.add(
            IS_RELEASE
                ? new Change.PutEntry(slot, entry)
                : new Change.PutEntry(slot, entry, slot % 3 == 0));
        if (i < lastIndexes.length) {
          changes.add(new Change.PutRow(slot, "producer", row));
        }
      }
      store.write(changes);
    }
  }

  /** Releases differ in what a read returns. */
  private void read(LogStore store) throws ReflectiveOperationException {
    Method entries =
        LogStore.class.getMethod("entries", long.class, long.class, long.class, int.class);
    for (int slot = 0; slot < lastIndexes.length; slot++) {
      for (long next = 1; next <= lastIndexes[slot]; ) {
        Object read = entries.invoke(store, slot, next, Long.MAX_VALUE, READ_BYTES);
        next += read instanceof List<?> list ? list.size() : ((Entries) read).intact().size();
      }
    }
  }

  private LogStore open() throws ReflectiveOperationException {
    if (IS_RELEASE) {
      return (LogStore)
          Class.forName("dev.quorumlog.store.RocksLogStore")
              .getMethod("open", Path.class, int.class, StoreOptions.class)
              .invoke(null, directory, 1, OPTIONS);
    }
    return Current.open(directory);
  }

  /** A class of its own, so that the release never has to load it. */
  private static final class Current {
    static LogStore open(Path directory) {
      LogStore store = RocksLogStore.open(directory, 1, OPTIONS);
      store.raiseFormat();
      return store;
    }
  }
}
