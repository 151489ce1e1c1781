package dev.quorumlog.it.benchmark;

import dev.quorumlog.it.kit.Io;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Random;

/** What the machine can do with no broker: three threads, each appending and syncing one copy. */
final class DiskLimit {
  private static final int WRITE_BYTES = 1 << 20;
  private static final int WRITES = 300;

  private DiskLimit() {}

  static double recordsPerSecond(Path directory) {
    long began = System.nanoTime();
    List<Thread> copies =
        Brokers.IDS.stream()
            .map(id -> new Thread(() -> copy(directory.resolve("copy-" + id))))
            .toList();
    copies.forEach(Thread::start);
    copies.forEach(thread -> Io.run(thread::join));
    long nanos = System.nanoTime() - began;
    Brokers.IDS.forEach(id -> Io.run(() -> Files.delete(directory.resolve("copy-" + id))));
    return 1e9 * WRITE_BYTES * WRITES / Contender.RECORD_BYTES / nanos;
  }

  private static void copy(Path file) {
    byte[] noise = new byte[WRITE_BYTES];
    new Random(1).nextBytes(noise);
    ByteBuffer buffer = ByteBuffer.allocateDirect(WRITE_BYTES).put(noise);
    Io.run(
        () -> {
          try (FileChannel channel =
              FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            for (int i = 0; i < WRITES; i++) {
              for (buffer.clear(); buffer.hasRemaining(); ) {
                channel.write(buffer);
              }
              channel.force(false);
            }
          }
        });
  }
}
