package dev.quorumlog.records;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Random records, and Kafka's own reading and writing of them. */
final class Samples {
  private Samples() {}

  static List<LogRecord> records(Random random) {
    List<LogRecord> records = new ArrayList<>();
    int count = 1 + random.nextInt(random.nextInt(8) == 0 ? 200 : 6);
    for (int offset = 0; offset < count; offset++) {
      List<Header> headers = new ArrayList<>();
      while (random.nextInt(4) == 0) {
        headers.add(new Header("é☃".repeat(random.nextInt(3)), field(random)));
      }
      long timestamp = random.nextLong(1L << (1 + random.nextInt(61)));
      records.add(new LogRecord(offset, timestamp, field(random), field(random), headers));
    }
    return records;
  }

  static BatchBuilder builder(Compression compression, List<LogRecord> records) {
    BatchBuilder builder = new BatchBuilder(compression);
    records.forEach(r -> builder.append(r.timestamp(), r.key(), r.value(), r.headers()));
    return builder;
  }

  static byte[] writtenByKafka(Compression compression, List<LogRecord> records) {
    var codec = org.apache.kafka.common.compress.Compression.of(compression.toString()).build();
    SimpleRecord[] simple = records.stream().map(Samples::simple).toArray(SimpleRecord[]::new);
    return ByteString.copyFrom(MemoryRecords.withRecords(codec, simple).buffer()).toByteArray();
  }

  static RecordBatch kafkaBatch(ByteString bytes) {
    RecordBatch batch =
        MemoryRecords.readableRecords(ByteBuffer.wrap(bytes.toByteArray())).firstBatch();
    batch.ensureValid();
    return batch;
  }

  static List<LogRecord> readByKafka(ByteString bytes) {
    List<LogRecord> records = new ArrayList<>();
    for (var record : kafkaBatch(bytes)) {
      List<Header> headers =
          Arrays.stream(record.headers())
              .map(
                  h ->
                      new Header(
                          h.key(), h.value() == null ? null : ByteString.copyFrom(h.value())))
              .toList();
      records.add(
          new LogRecord(
              record.offset(),
              record.timestamp(),
              record.hasKey() ? ByteString.copyFrom(record.key()) : null,
              record.hasValue() ? ByteString.copyFrom(record.value()) : null,
              headers));
    }
    return records;
  }

  /** Edits a copy of a batch and gives it a true length and CRC, as a faulty producer would. */
  static byte[] resealed(byte[] batch, Consumer<ByteBuffer> edit) {
    byte[] copy = batch.clone();
    edit.accept(ByteBuffer.wrap(copy));
    Layout.writeLengthAndCrc(new Region(copy, 0, copy.length));
    return copy;
  }

  static byte[] withPayload(byte[] batch, Compression compression, byte[] payload) {
    return resealed(
        Arrays.copyOf(batch, BatchHeader.SIZE + payload.length),
        bytes ->
            bytes
                .putShort(Layout.ATTRIBUTES, (short) compression.id())
                .put(Layout.RECORDS, payload));
  }

  private static SimpleRecord simple(LogRecord record) {
    return new SimpleRecord(
        record.timestamp(),
        array(record.key()),
        array(record.value()),
        record.headers().stream()
            .map(header -> new RecordHeader(header.key(), array(header.value())))
            .toArray(RecordHeader[]::new));
  }

  private static byte[] array(ByteString bytes) {
    return bytes == null ? null : bytes.toByteArray();
  }

  private static ByteString field(Random random) {
    if (random.nextInt(6) == 0) {
      return null;
    }
    byte[] bytes = new byte[random.nextInt(random.nextInt(100) == 0 ? 80_000 : 140)];
    if (random.nextBoolean()) {
      random.nextBytes(bytes);
    }
    return ByteString.copyFrom(bytes);
  }
}
