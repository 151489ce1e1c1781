package dev.quorumlog.records;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.sun.management.ThreadMXBean;
import dev.quorumlog.records.InvalidBatchException.Kind;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CheckedBatchTest {
  private static final ByteString TEXT = ByteString.copyFromUtf8("some text");

  private final byte[] good = twoRecords(Compression.NONE).build();

  @Test
  void damageOnTheWayIsCorruption() {
    byte[] flipped = good.clone();
    flipped[good.length - 3] ^= 1;

    assertRefused(flipped, Kind.CORRUPT, "CRC");
    assertRefused(Arrays.copyOf(good, good.length - 1), Kind.INVALID, "states a length");
    assertRefused(Arrays.copyOf(good, 30), Kind.INVALID, "at least 61 bytes");
  }

  @Test
  void thereMustBeExactlyOneBatch() {
    ByteString one = ByteString.copyFrom(good);

    assertRefused(new byte[0], Kind.INVALID, "exactly one");
    assertRefused(one.concat(one).toByteArray(), Kind.INVALID, "exactly one");
  }

  @Test
  void otherFormatsAreNamed() {
    assertRefused(edited(b -> b.put(Layout.MAGIC, (byte) 1)), Kind.UNSUPPORTED_FORMAT, "magic 1");
    assertRefused(withAttributes(5), Kind.UNSUPPORTED_FORMAT, "unknown compression 5");
  }

  @Test
  void aProducerMayNotUseABrokersAttributes() {
    assertRefused(withAttributes(Layout.CONTROL), Kind.INVALID, "control");
    assertRefused(withAttributes(Layout.TRANSACTIONAL), Kind.INVALID, "transactional");
    assertRefused(withAttributes(Layout.LOG_APPEND_TIME), Kind.INVALID, "log append time");
  }

  @Test
  void countsAndLengthsMustBeTrue() {
    assertRefused(withCount(0), Kind.INVALID, "at least one");
    assertRefused(withCount(1), Kind.INVALID, "holds more");
    assertRefused(withCount(Integer.MAX_VALUE), Kind.INVALID, "but holds 2");
    assertRefused(edited(b -> b.putInt(Layout.LAST_OFFSET_DELTA, 9)), Kind.INVALID, "delta of 9");
    assertRefused(edited(b -> b.put(Layout.RECORDS + 3, (byte) 2)), Kind.INVALID, "offset delta 1");
    assertRefused(edited(b -> b.put(Layout.RECORDS, (byte) 2)), Kind.INVALID, "length of 1 bytes");
    assertRefused(edited(b -> b.putLong(Layout.PRODUCER_ID, 4)), Kind.INVALID, "negative");
  }

  @Test
  void aWrongMaxTimestampIsCorrected() throws Exception {
    CheckedBatch checked = CheckedBatch.check(edited(b -> b.putLong(Layout.MAX_TIMESTAMP, -1)));

    assertThat(checked.header().maxTimestamp()).isEqualTo(200);
    assertThat(checked.bytes().toByteArray()).isEqualTo(good);
  }

  @Test
  void logAppendTimeBecomesEveryRecordsTimestamp() throws Exception {
    CheckedBatch checked = CheckedBatch.check(good);
    checked.setLogAppendTime(777);

    assertThat(Batches.records(checked.stamp(0, 0)))
        .extracting(LogRecord::timestamp)
        .containsExactly(777L, 777L);
  }

  @ParameterizedTest
  @EnumSource(names = {"GZIP", "SNAPPY", "LZ4", "ZSTD"})
  void inflatingPastTheLimitIsRefusedInLittleMemory(Compression compression) {
    ByteString zeros = ByteString.copyFrom(new byte[1024 * 1024]);
    BatchBuilder builder = new BatchBuilder(compression, 65 * zeros.size());
    while (builder.sizeBytes() < Batches.MAX_INFLATED_BYTES + BatchHeader.SIZE) {
      builder.append(0, null, zeros);
    }
    byte[] batch = builder.build();

    long before = allocatedBytes();
    assertRefused(batch, Kind.TOO_LARGE, "limit of 67108864 bytes");
    assertThat(allocatedBytes() - before).isLessThan(Batches.MAX_INFLATED_BYTES / 4);
  }

  @Test
  void aSnappyBlockCannotClaimMemoryThatItDoesNotFill() {
    byte[] claims32Megabytes = {-128, -128, -128, 16, 0, 0};

    assertRefused(
        Samples.withPayload(good, Compression.SNAPPY, claims32Megabytes),
        Kind.INVALID,
        "not valid snappy");
  }

  @Test
  void checkingAllocatesNothingForEachRecord() throws Exception {
    BatchBuilder builder = new BatchBuilder();
    for (int index = 0; index < 20_000; index++) {
      builder.append(index, TEXT, TEXT, List.of(new Header("h", TEXT)));
    }
    byte[] batch = builder.build();
    CheckedBatch.check(batch);

    long before = allocatedBytes();
    CheckedBatch.check(batch);
    assertThat(allocatedBytes() - before).isLessThan(20_000);
  }

  @ParameterizedTest
  @EnumSource
  void whateverPassesTheCheckCanBeRead(Compression compression) {
    Random random = new Random(2);
    byte[] batch = twoRecords(compression).build();
    int refused = 0;
    for (int round = 0; round < 1000; round++) {
      int length =
          round % 5 == 0 ? random.nextInt(BatchHeader.SIZE, batch.length + 4) : batch.length;
      byte[] mutant =
          Samples.resealed(
              Arrays.copyOf(batch, length),
              b -> b.put(random.nextInt(Layout.ATTRIBUTES, length), (byte) random.nextInt()));
      try {
        assertThat(Batches.records(CheckedBatch.check(mutant).bytes())).hasSize(2);
      } catch (InvalidBatchException expected) {
        refused++;
      }
    }
    assertThat(refused).isBetween(100, 999);
  }

  @Test
  void aNewProducerIdentityLeavesSentBytesAlone() {
    BatchBuilder builder = twoRecords(Compression.LZ4).producer(1, 0, 10);
    ByteString first = builder.buildShared();
    ByteString second = builder.producer(2, 0, 0).buildShared();

    assertThat(BatchHeader.of(first).producerId()).isEqualTo(1);
    assertThat(BatchHeader.of(second).producerId()).isEqualTo(2);
    assertThat(Batches.records(second)).hasSize(2).isEqualTo(Batches.records(first));
  }

  @Test
  void aStoredBatchShowsDamage() {
    good[good.length - 3] ^= 1;

    assertThatThrownBy(() -> Batches.records(ByteString.copyFrom(good)))
        .isInstanceOf(CorruptBatchException.class)
        .hasMessageContaining("CRC");
  }

  private static BatchBuilder twoRecords(Compression compression) {
    return new BatchBuilder(compression)
        .append(200, TEXT, TEXT)
        .append(100, null, TEXT, List.of(new Header("h", TEXT)));
  }

  private byte[] edited(Consumer<ByteBuffer> edit) {
    return Samples.resealed(good, edit);
  }

  private byte[] withAttributes(int attributes) {
    return edited(b -> b.putShort(Layout.ATTRIBUTES, (short) attributes));
  }

  private byte[] withCount(int count) {
    return edited(
        b -> b.putInt(Layout.RECORD_COUNT, count).putInt(Layout.LAST_OFFSET_DELTA, count - 1));
  }

  private static long allocatedBytes() {
    return ((ThreadMXBean) ManagementFactory.getThreadMXBean()).getCurrentThreadAllocatedBytes();
  }

  private static void assertRefused(byte[] batch, Kind kind, String cause) {
    assertThatThrownBy(() -> CheckedBatch.check(batch))
        .hasMessageContaining(cause)
        .isInstanceOfSatisfying(
            InvalidBatchException.class, refusal -> assertThat(refusal.kind()).isEqualTo(kind));
  }
}
