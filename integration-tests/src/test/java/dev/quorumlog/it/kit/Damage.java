package dev.quorumlog.it.kit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Bytes;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Harms a node's files. */
public final class Damage {
  private Damage() {}

  static List<Path> files(Path directory) {
    if (!Files.exists(directory)) {
      return List.of();
    }
    try (var tree = Io.get(() -> Files.walk(directory))) {
      return tree.filter(Files::isRegularFile).sorted().toList();
    }
  }

  /** The live store's files with this ending, oldest first. Those set aside are left out. */
  public static List<Path> storeFiles(Node node, String ending) {
    return files(node.dataDirectory()).stream()
        .filter(file -> file.toString().endsWith(ending))
        .filter(file -> !isSetAside(node, file))
        .toList();
  }

  /** The files that the node has set aside as damaged. */
  public static List<Path> setAside(Node node) {
    return files(node.dataDirectory()).stream().filter(file -> isSetAside(node, file)).toList();
  }

  private static boolean isSetAside(Node node, Path file) {
    return node.dataDirectory().relativize(file).toString().contains("damaged");
  }

  public static Path newestWal(Node node) {
    List<Path> wals = storeFiles(node, ".wal");
    return wals.get(wals.size() - 1);
  }

  /** Where a text first occurs in a file, or -1. */
  public static int find(Path file, String text) {
    return Bytes.indexOf(Io.get(() -> Files.readAllBytes(file)), text.getBytes(UTF_8));
  }

  /** A table of the index, which is the kind that has a copy in the mirror. */
  public static Path indexTable(Node node) {
    return storeFiles(node, ".sst").stream().filter(Damage::isMirrored).findFirst().orElseThrow();
  }

  public static boolean isMirrored(Path file) {
    return Files.exists(file.resolveSibling("mirror").resolve(file.getFileName() + ".copy"));
  }

  /** The manifest that RocksDB is using. */
  public static Path manifest(Node node) {
    Path current = node.dataDirectory().resolve("db/CURRENT");
    return current.resolveSibling(Io.get(() -> Files.readString(current)).strip());
  }

  /** Flips a bit in a record's value, in every journal or table that holds it. */
  public static void flipBitIn(Node node, String name) {
    // A running store moves its files.
    boolean running = node.isRunning();
    if (running) {
      node.pause();
    }
    String start = name + "|";
    Map<Object, Path> holders = new HashMap<>();
    for (Path file : Iterables.concat(storeFiles(node, ".wal"), storeFiles(node, ".sst"))) {
      if (find(file, start) >= 0) {
        // A journal that has become a table has two names for a while.
        holders.put(
            Io.get(() -> Files.readAttributes(file, BasicFileAttributes.class)).fileKey(), file);
      }
    }
    holders.values().forEach(file -> flipBit(node, file, find(file, start) + start.length() + 10));
    if (running) {
      node.resume();
    }
    if (holders.isEmpty()) {
      throw new AssertionError("No file of " + node + " holds " + name);
    }
  }

  public static long size(Path file) {
    return Io.get(() -> Files.size(file));
  }

  /** Up to that many bytes. */
  public static byte[] read(Path file, long from, int length) {
    return Io.get(
        () -> {
          try (var in = Files.newInputStream(file)) {
            in.skipNBytes(from);
            return in.readNBytes(length);
          }
        });
  }

  /** Flips a bit, and says so in the node's log. */
  public static void flipBit(Node node, Path file, long position) {
    node.note("flip a bit of byte " + position + " in " + node.dataDirectory().relativize(file));
    flipBit(file, position);
  }

  public static void flipBit(Path file, long position) {
    Io.run(
        () -> {
          try (var bytes = new RandomAccessFile(file.toFile(), "rw")) {
            bytes.seek(position);
            int old = bytes.read();
            bytes.seek(position);
            bytes.write(old ^ 1);
          }
        });
  }

  public static void truncate(Path file, long size) {
    Io.run(
        () -> {
          try (var bytes = new RandomAccessFile(file.toFile(), "rw")) {
            bytes.setLength(size);
          }
        });
  }

  public static void append(Path file, byte[] bytes) {
    Io.run(() -> Files.write(file, bytes, APPEND));
  }
}
