package dev.quorumlog.store;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.hash.Hashing;
import com.google.common.primitives.Bytes;
import dev.quorumlog.raft.Entry;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Looks at, and harms, the files of a data directory. */
public final class Disk {
  private Disk() {}

  /** The database's files of one kind, oldest first. */
  static List<Path> files(Path directory, String suffix) {
    return Arrays.stream(directory.resolve("db").toFile().listFiles())
        .filter(file -> file.getName().endsWith(suffix))
        .map(File::toPath)
        .sorted()
        .toList();
  }

  static Path newestWal(Path directory) {
    List<Path> wals = files(directory, ".wal");
    return wals.get(wals.size() - 1);
  }

  static Path largestTable(Path directory) {
    return files(directory, ".sst").stream()
        .max(Comparator.comparingLong(file -> file.toFile().length()))
        .orElseThrow();
  }

  /** Without the reserve, whose size is fixed. A journal that is being sealed counts twice. */
  static long usedBytes(Path directory) {
    return Stream.of("db", "db/mirror")
        .flatMap(folder -> Arrays.stream(directory.resolve(folder).toFile().listFiles()))
        .filter(file -> file.isFile() && !file.getName().equals("RESERVE"))
        .mapToLong(File::length)
        .sum();
  }

  /** Every file that has bytes, but for the lock. */
  static List<Path> allFiles(Path directory) {
    return Stream.of("", "db", "db/mirror")
        .flatMap(folder -> Arrays.stream(directory.resolve(folder).toFile().listFiles()))
        .filter(file -> file.isFile() && file.length() > 0 && !file.getName().equals("lock"))
        .map(File::toPath)
        .sorted()
        .toList();
  }

  static void copy(Path directory, Path to) throws IOException {
    for (Path file : allFiles(directory)) {
      Path copy = to.resolve(directory.relativize(file));
      Files.createDirectories(copy.getParent());
      Files.copy(file, copy);
    }
  }

  /** Flips a byte in the middle of an entry's payload, in every file that has it. */
  static void damage(Path directory, Entry entry) throws IOException {
    int size = entry.payload().size();
    byte[] middle = entry.payload().substring(size / 2, size / 2 + 32).toByteArray();
    int flipped = 0;
    for (Path file : allFiles(directory)) {
      int at = Bytes.indexOf(Files.readAllBytes(file), middle);
      if (at >= 0) {
        flipByte(file, at);
        flipped++;
      }
    }
    assertThat(flipped).isPositive();
  }

  /** A digest of each file but the lock, by relative path. */
  static Map<Path, String> contents(Path directory) throws IOException {
    Map<Path, String> contents = new TreeMap<>();
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        if (!file.endsWith("lock")) {
          String digest = Hashing.crc32c().hashBytes(Files.readAllBytes(file)).toString();
          contents.put(directory.relativize(file), digest);
        }
      }
    }
    return contents;
  }

  static boolean has(Path file, byte[] bytes) {
    try {
      return Bytes.indexOf(Files.readAllBytes(file), bytes) >= 0;
    } catch (IOException gone) {
      return false;
    }
  }

  public static void flipByte(Path file, long position) throws IOException {
    try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
      open.seek(position);
      int old = open.read();
      open.seek(position);
      open.write(old ^ 0x10);
    }
  }

  static void overwrite(Path file, long position, byte[] bytes) throws IOException {
    try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
      open.seek(position);
      open.write(bytes);
    }
  }

  static void truncate(Path file, long length) throws IOException {
    try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
      open.setLength(length);
    }
  }
}
