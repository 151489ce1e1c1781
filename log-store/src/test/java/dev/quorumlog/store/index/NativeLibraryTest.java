package dev.quorumlog.store.index;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.quorumlog.store.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NativeLibraryTest {
  @TempDir Path temporary;

  @Test
  void theLibraryIsUnpackedOnceUnlessItIsDamaged() throws IOException {
    Path cache = temporary.resolve("cache");
    Path library = NativeLibrary.unpack(cache).toFile().listFiles()[0].toPath();
    Path original = Files.copy(library, temporary.resolve("original"));
    Files.setLastModifiedTime(library, FileTime.fromMillis(0));

    NativeLibrary.unpack(cache);
    assertThat(Files.getLastModifiedTime(library).toMillis()).isZero();

    Disk.flipByte(library, 1000);
    NativeLibrary.unpack(cache);
    assertThat(Files.mismatch(library, original)).isEqualTo(-1);
  }

  @Test
  void aCacheThatOthersCanWriteIsNotUsed() throws IOException {
    Files.setPosixFilePermissions(temporary, PosixFilePermissions.fromString("rwxrwxrwx"));

    assertThatIOException().isThrownBy(() -> NativeLibrary.unpack(temporary));
    assertThat(temporary).isEmptyDirectory();
  }

  @Test
  void aCacheThatIsALinkIsNotUsed() throws IOException {
    Path link = Files.createSymbolicLink(temporary.resolve("link"), temporary);

    assertThatIOException().isThrownBy(() -> NativeLibrary.unpack(link));
  }
}
