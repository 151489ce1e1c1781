package dev.quorumlog.admin.topic;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExportFileTest {
  @TempDir Path directory;

  @Test
  void anExportIsClosedToOthersEvenThroughALinkToAnOpenFileWithAnOpenDraft() throws IOException {
    Path file = openToAll("lost.jsonl");
    openToAll("lost.jsonl.partial");

    try (var export = new ExportFile(Files.createSymbolicLink(directory.resolve("link"), file))) {
      export.out().write('x');
      export.finish();
    }

    assertThat(file).hasContent("x");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
        .isEqualTo("rw-------");
  }

  @Test
  void anUnfinishedExportLeavesOnlyTheEarlierOne() throws IOException {
    Path file = openToAll("lost.jsonl");

    try (var export = new ExportFile(file)) {
      export.out().write(new byte[100_000]);
    }

    assertThat(file).hasContent("earlier");
    assertThat(directory.toFile().list()).containsExactly("lost.jsonl");
  }

  private Path openToAll(String name) throws IOException {
    return Files.setPosixFilePermissions(
        Files.writeString(directory.resolve(name), "earlier"),
        PosixFilePermissions.fromString("rw-r--r--"));
  }
}
