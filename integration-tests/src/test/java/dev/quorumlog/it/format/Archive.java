package dev.quorumlog.it.format;

import dev.quorumlog.it.kit.Checkout;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A zip of directories. In one binary file, no ignore rule or line ending setting can touch them.
 */
record Archive(Path file) {
  static final Archive FORMAT_2 =
      new Archive(Checkout.root().resolve("integration-tests/fixtures/format-2.zip"));
  static final Archive FORMAT_3 =
      new Archive(Checkout.root().resolve("integration-tests/fixtures/format-3.zip"));

  void add(String name, Path directory) throws IOException {
    try (FileSystem zip = FileSystems.newFileSystem(file, Map.of("create", true))) {
      copy(directory, zip.getPath(name));
    }
  }

  void extract(String name, Path directory) throws IOException {
    try (FileSystem zip = FileSystems.newFileSystem(file)) {
      copy(zip.getPath(name), directory);
    }
  }

  private static void copy(Path from, Path to) throws IOException {
    try (Stream<Path> tree = Files.walk(from)) {
      for (Path path : tree.toList()) {
        Path target = to.resolve(from.relativize(path).toString());
        if (Files.isDirectory(path)) {
          Files.createDirectories(target);
        } else if (!path.endsWith("RESERVE")) {
          // That file is only filler, which a node makes again.
          Files.copy(path, target);
        }
      }
    }
  }
}
