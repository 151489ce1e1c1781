package dev.quorumlog.store;

import com.google.common.hash.Hashing;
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
final class Disk {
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

  static long usedBytes(Path directory) {
    return files(directory, "").stream().mapToLong(file -> file.toFile().length()).sum();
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

  static void flipByte(Path file, long position) throws IOException {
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
