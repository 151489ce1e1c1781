package dev.quorumlog.it.kit;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserDefinedFileAttributeView;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.Random;
import java.util.function.BooleanSupplier;

/** The disk and the wall clock under one process, through the library in {@code machine.c}. */
public final class Machine {
  /** The order is that of {@code struct control}. */
  private enum Dial {
    SYNCS_TO_FAIL,
    SYNCS_HANG,
    SYNC_DELAY_MILLIS,
    SPACE_LIMITED,
    FREE_BYTES,
    CLOCK_STEP_SECONDS,
    FAILED_SYNCS,
    RETRIED_SYNCS,
    HUNG_SYNCS,
    UNDO_LOGS
  }

  private record Overwrite(long offset, ByteBuffer oldBytes) {}

  private static Path library;

  private final Path disk;
  private final Path controlFile;
  private final ByteBuffer control;

  Machine(Path disk, Path controlFile) {
    this.disk = disk;
    this.controlFile = controlFile;
    control = Io.get(this::map).order(ByteOrder.nativeOrder());
  }

  private ByteBuffer map() throws IOException {
    try (var file = FileChannel.open(controlFile, CREATE, READ, WRITE)) {
      return file.map(FileChannel.MapMode.READ_WRITE, 0, Dial.values().length * Long.BYTES);
    }
  }

  /** What puts a process on this machine. */
  Map<String, String> environment() {
    return Map.of(
        "LD_PRELOAD", Io.get(Machine::library).toString(),
        "FAULT_CONTROL", controlFile.toString(),
        "FAULT_DISK", disk.toString());
  }

  private static synchronized Path library() throws IOException, InterruptedException {
    if (library == null) {
      // Not under the checkout: LD_PRELOAD cannot name a path with a space.
      Path built = Files.createTempFile("quorumlog-machine", ".so");
      built.toFile().deleteOnExit();
      Path source = Checkout.root().resolve("integration-tests/src/test/c/machine.c");
      Process compiler =
          new ProcessBuilder(
                  "cc",
                  "-shared",
                  "-fPIC",
                  "-O2",
                  "-o",
                  built.toString(),
                  source.toString(),
                  "-ldl",
                  "-lpthread")
              .redirectErrorStream(true)
              .start();
      String output = new String(compiler.getInputStream().readAllBytes());
      if (compiler.waitFor() != 0) {
        throw new IOException("Could not compile " + source + ":\n" + output);
      }
      library = built;
    }
    return library;
  }

  /** Fails one sync. A second try would succeed, as on Linux, though the data may be gone. */
  public void failNextSync() {
    set(Dial.SYNCS_TO_FAIL, 1);
  }

  /** Every sync blocks until {@link #repairDisk}. */
  public void hangSyncs() {
    set(Dial.SYNCS_HANG, 1);
  }

  public void slowSyncs(Duration each) {
    set(Dial.SYNC_DELAY_MILLIS, each.toMillis());
  }

  /** Leaves this much room. Writes use it up, deletions add to it, and past it comes ENOSPC. */
  public void leaveFree(long bytes) {
    set(Dial.FREE_BYTES, bytes);
    set(Dial.SPACE_LIMITED, 1);
  }

  /** Ends every fault of the disk. */
  public void repairDisk() {
    set(Dial.SYNCS_TO_FAIL, 0);
    set(Dial.SYNCS_HANG, 0);
    set(Dial.SYNC_DELAY_MILLIS, 0);
    set(Dial.SPACE_LIMITED, 0);
  }

  /** Sets how far the wall clock is from the true time. */
  public void offsetClock(Duration offset) {
    set(Dial.CLOCK_STEP_SECONDS, offset.toSeconds());
  }

  public long failedSyncs() {
    return get(Dial.FAILED_SYNCS);
  }

  /** Syncs of a file whose earlier sync failed in the same process. */
  public long retriedSyncs() {
    return get(Dial.RETRIED_SYNCS);
  }

  public long hungSyncs() {
    return get(Dial.HUNG_SYNCS);
  }

  /**
   * Takes from a dead process's files what was never synced, and says how many bytes that was. One
   * file in four keeps a random part of its unsynced writes, as a torn write would leave it, and
   * all that was changed through a mapping, which the kernel may write back at any time.
   */
  long dropUnsynced(Random random) {
    return dropUnsynced(random, () -> random.nextInt(4) == 0);
  }

  /** The same with nothing torn, which leaves the process no trace of what it has lost. */
  public void dropAllUnsynced() {
    dropUnsynced(new Random(0), () -> false);
  }

  private long dropUnsynced(Random random, BooleanSupplier tears) {
    long dropped = 0;
    for (Path file : Damage.files(disk)) {
      dropped += Io.get(() -> rollBack(file, random, tears.getAsBoolean()));
    }
    return dropped;
  }

  private long rollBack(Path file, Random random, boolean tears) throws IOException {
    ByteBuffer length = attribute(file, "synced.length");
    long synced = length.hasRemaining() ? length.getLong() : 0;
    long dropped = 0;
    try (var channel = FileChannel.open(file, WRITE)) {
      for (Overwrite undo : takeOverwrites(file)) {
        int torn = tears ? random.nextInt(undo.oldBytes.remaining() + 1) : 0;
        dropped += channel.write(undo.oldBytes.position(torn), undo.offset + torn);
      }
      long tail = Math.max(0, channel.size() - synced);
      long torn = tears ? random.nextLong(tail + 1) : 0;
      channel.truncate(synced + torn);
      if (!tears) {
        channel.write(attribute(file, "synced.image"), 0);
      }
      return dropped + tail - torn;
    }
  }

  /** Empties a file's undo log, and gives its entries, newest first. */
  private Deque<Overwrite> takeOverwrites(Path file) throws IOException {
    var overwrites = new ArrayDeque<Overwrite>();
    ByteBuffer number = attribute(file, "undo");
    Path undo = Path.of(controlFile + ".undo-" + (number.hasRemaining() ? number.getLong() : 0));
    if (Files.exists(undo)) {
      var log = ByteBuffer.wrap(Files.readAllBytes(undo)).order(ByteOrder.nativeOrder());
      while (log.remaining() >= 2 * Long.BYTES) {
        long offset = log.getLong();
        // The kill may have cut the last entry short, in which case its write never began.
        int size = (int) Math.min(log.getLong(), log.remaining());
        overwrites.push(new Overwrite(offset, log.slice(log.position(), size)));
        log.position(log.position() + size);
      }
      Files.delete(undo);
    }
    return overwrites;
  }

  private static ByteBuffer attribute(Path file, String name) throws IOException {
    var attributes = Files.getFileAttributeView(file, UserDefinedFileAttributeView.class);
    if (!attributes.list().contains(name)) {
      return ByteBuffer.allocate(0);
    }
    var value = ByteBuffer.allocate(attributes.size(name)).order(ByteOrder.nativeOrder());
    if (value.hasRemaining()) {
      attributes.read(name, value);
    }
    return value.flip();
  }

  private synchronized void set(Dial dial, long value) {
    control.putLong(dial.ordinal() * Long.BYTES, value);
  }

  private synchronized long get(Dial dial) {
    return control.getLong(dial.ordinal() * Long.BYTES);
  }
}
