package dev.quorumlog.admin.backup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.hash.Hashing;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.copy.Commit;
import dev.quorumlog.v1.StoredUser;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ManifestTest {
  private static final byte[] BATCHES = "some batches".getBytes(UTF_8);
  private static final byte[] TIMES =
      ByteBuffer.allocate(2 * AppendTime.BYTES)
          .putLong(1000)
          .putInt(3)
          .putLong(5000)
          .putInt(1)
          .array();

  @TempDir Path directory;
  private Manifest manifest;

  @BeforeEach
  void writeBackup() throws IOException {
    var part =
        new Part(
            0,
            9,
            4,
            BATCHES.length,
            Hashing.sha256().hashBytes(BATCHES).toString(),
            new Part.Times(TIMES.length, Hashing.sha256().hashBytes(TIMES).toString()));
    var log = new Manifest.Log(0, 0, 5, 9, 4, 1, List.of(part));
    var users = List.of(StoredUser.newBuilder().setName("ann").build());
    manifest =
        new Manifest(
            "id",
            "now",
            Map.of(),
            Map.of(),
            List.of(new Manifest.Topic(0, "t", Long.MAX_VALUE - 1, 1, 3, Map.of())),
            List.of(log),
            Map.of("gré\nup", List.of(new Commit("t", 0, Long.MAX_VALUE - 1, ""))),
            Attachments.write(directory, Map.of("users", users)));
    Files.write(log.place(directory).batches(0), BATCHES);
    Files.write(log.place(directory).times(0), TIMES);
    manifest.write(directory);
  }

  @Test
  void itReadsBackAsWritten() throws IOException {
    assertThat(check()).isEqualTo(manifest);
  }

  @Test
  void anyChangedByteCutOrMissingFileIsRefused() throws IOException {
    for (Path file :
        List.of(
            directory.resolve("manifest"),
            directory.resolve("0-0.batches"),
            directory.resolve("0-0.times"),
            directory.resolve("users"))) {
      byte[] sound = Files.readAllBytes(file);
      for (int at = 0; at < sound.length; at++) {
        byte[] changed = sound.clone();
        changed[at] ^= 1;
        for (byte[] damaged : List.of(changed, Arrays.copyOf(sound, at))) {
          Files.write(file, damaged);
          assertThatThrownBy(this::check).isInstanceOf(CommandFailedException.class);
        }
      }
      Files.delete(file);
      assertThatThrownBy(this::check).isInstanceOf(CommandFailedException.class);
      Files.write(file, sound);
    }
  }

  @Test
  void aNewerFormatIsRefusedWithBothNumbers() throws IOException {
    Files.writeString(directory.resolve("manifest"), "quorumlog backup format 3\nanything");

    assertThatThrownBy(this::check).hasMessageContainingAll("has format 3", "up to format 2");
  }

  @Test
  void theRecordsPastTheirRetentionAreCounted() throws IOException {
    var twoSeconds = new ExpiryWarning(manifest, Map.of("retention.ms", "2000"));
    assertThat(twoSeconds.count(directory, 3000)).isEmpty();
    assertThat(twoSeconds.count(directory, 3001)).isEqualTo(Map.of("t", 3L));
    assertThat(twoSeconds.count(directory, 7001)).isEqualTo(Map.of("t", 4L));

    for (var keeps : List.of(Map.of("retention.ms", "-1"), Map.of("cleanup.policy", "compact"))) {
      assertThat(new ExpiryWarning(manifest, keeps).count(directory, Long.MAX_VALUE)).isEmpty();
    }
  }

  @Test
  void aCopyThatChangedTheLineEndsIsNamed() throws IOException {
    Path file = directory.resolve("manifest");
    Files.writeString(file, Files.readString(file).replace("\n", "\r\n"));

    assertThatThrownBy(this::check).hasMessageContaining("CRLF");
  }

  private Manifest check() throws IOException {
    Manifest read = Manifest.read(directory);
    read.verify(directory);
    return read;
  }
}
