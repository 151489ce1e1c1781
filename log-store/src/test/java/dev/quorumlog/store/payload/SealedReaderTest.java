package dev.quorumlog.store.payload;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ticker;
import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Place;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each test runs with reads that seem to come from memory, and from a disk. */
class SealedReaderTest {
  private static final long FROM_MEMORY = 0;
  private static final long FROM_DISK = 10_000_000;

  private final Random random = new Random(1);
  private final ByteArrayOutputStream content = new ByteArrayOutputStream();
  private final List<Head> heads = new ArrayList<>();
  private final List<byte[]> payloads = new ArrayList<>();
  private int ticks;

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(longs = {FROM_MEMORY, FROM_DISK})
  void payloadsOfAnySizeAndSpacingComeBackWhole(long nanos) throws IOException {
    for (int i = 0; i < 200; i++) {
      int[] gaps = {30, 30, 30, 5000, 70_000};
      add(
          gaps[random.nextInt(gaps.length)],
          4096 + random.nextInt(i % 20 == 19 ? 700_000 : 40_000));
    }
    add(30, (512 << 10) - 1);

    assertThat(read(content.toByteArray(), nanos)).containsExactlyElementsOf(payloads);
  }

  @ParameterizedTest
  @ValueSource(longs = {FROM_MEMORY, FROM_DISK})
  void neighboursAreReadWithOneCall(long nanos) throws IOException {
    addRuns();

    assertThat(read(content.toByteArray(), nanos)).containsExactlyElementsOf(payloads);
    assertThat(ticks / 2).isEqualTo(6);
  }

  @ParameterizedTest
  @ValueSource(longs = {FROM_MEMORY, FROM_DISK})
  void aBadByteOrAMissingEndCostsOnlyItsOwnPayload(long nanos) throws IOException {
    addRuns();
    byte[] file = Arrays.copyOf(content.toByteArray(), content.size() - 1);
    file[(int) heads.get(17).place().position() + 9] ^= 1;
    payloads.set(17, null);
    payloads.set(23, null);

    assertThat(read(file, nanos)).containsExactlyElementsOf(payloads);
  }

  @ParameterizedTest
  @ValueSource(longs = {FROM_MEMORY, FROM_DISK})
  void afterAFailedReadEachPayloadIsReadByItself(long nanos) throws IOException {
    addRuns();
    byte[] file = Arrays.copyOf(content.toByteArray(), (int) heads.get(20).place().position());
    Collections.fill(payloads.subList(20, 24), null);
    Collections.rotate(heads, 4);
    Collections.rotate(payloads, 4);

    assertThat(read(file, nanos)).containsExactlyElementsOf(payloads);
    assertThat(ticks / 2).isEqualTo(24);
  }

  /** Six runs of four. */
  private void addRuns() {
    for (int i = 0; i < 24; i++) {
      add(i % 4 == 0 ? 100_000 : 30, 16_001);
    }
  }

  private void add(int gapBytes, int sizeBytes) {
    content.writeBytes(new byte[gapBytes]);
    byte[] payload = new byte[sizeBytes];
    random.nextBytes(payload);
    CRC32C crc = new CRC32C();
    crc.update(payload);
    var entry =
        new Entry(
            heads.size() + 1, 1, Entry.Kind.RECORDS, Position.START, ByteString.copyFrom(payload));
    heads.add(Head.of(entry, 1, 1, new Place(content.size(), (int) crc.getValue(), true)));
    payloads.add(payload);
    content.writeBytes(payload);
  }

  private List<byte[]> read(byte[] bytes, long nanosForEachRead) throws IOException {
    Path file = Files.write(directory.resolve("segment"), bytes);
    Ticker clock =
        new Ticker() {
          @Override
          public long read() {
            return ++ticks * nanosForEachRead;
          }
        };
    List<byte[]> found = new ArrayList<>();
    try (var reader =
        new SealedReader((segment, opener) -> opener.open(file), new DirectIo(file), clock)) {
      for (int i = 0; i < heads.size(); i++) {
        found.add(reader.read(heads.get(i), heads.subList(i + 1, heads.size())));
      }
    }
    return found;
  }
}
