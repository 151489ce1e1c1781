package dev.quorumlog.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** What each topic setting does to a write. */
final class EffectScript {
  private static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");
  private static final byte[] KEY = {1};
  private static final long HOUR_MILLIS = 3_600_000;

  private final Transcript out;

  EffectScript(Transcript out) {
    this.out = out;
  }

  void play() {
    for (String type : List.of("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd")) {
      recompression(type);
    }
    level("gzip", 1, 9);
    level("lz4", 9, 17);
    level("zstd", -5, 12);
    sizes();
    badRecords();
    AdminScript.createAndAwait(out, "kept", "cleanup.policy", "");
    write("write with no cleanup policy", "kept", "none", new SimpleRecord(1, null, KEY));
    out.whole("delete records with no cleanup policy", RecordScript.deleteRecords("kept", 1), 2);
  }

  private void recompression(String type) {
    String topic = "stored-" + type;
    AdminScript.createAndAwait(out, topic, "compression.type", type);
    for (String codec : CODECS) {
      write(
          codec + " into " + type,
          topic,
          codec,
          new SimpleRecord(5, KEY, text()),
          new SimpleRecord(3, KEY, null));
    }
    List<String> seen = new ArrayList<>();
    for (RecordBatch batch : read(topic).batches()) {
      batch.ensureValid();
      seen.add(batch.compressionType() + " until " + batch.maxTimestamp());
      batch.forEach(
          record -> seen.add(record.offset() + " " + new SimpleRecord(record).hashCode()));
    }
    out.note("read " + type, seen.toString());
  }

  private void level(String codec, int fast, int thorough) {
    List<Integer> sizes = new ArrayList<>();
    for (int level : List.of(fast, thorough)) {
      String topic = codec + "-level" + level;
      AdminScript.createAndAwait(
          out, topic, "compression.type", codec, "compression." + codec + ".level", "" + level);
      write("write to " + topic, topic, "none", new SimpleRecord(1, KEY, text()));
      sizes.add(read(topic).sizeInBytes());
    }
    out.note(
        "a higher level of " + codec,
        sizes.get(1) < sizes.get(0) ? "is smaller" : "is not smaller");
  }

  private void sizes() {
    AdminScript.createAndAwait(out, "usual", "retention.ms", "-1");
    int overhead = batch("none", new SimpleRecord(1, new byte[1 << 20])).remaining() - (1 << 20);
    for (int size : List.of(1_048_588, 1_048_589)) {
      write("batch of " + size, "usual", "none", new SimpleRecord(1, new byte[size - overhead]));
    }

    AdminScript.createAndAwait(
        out, "grown", "compression.type", "uncompressed", "max.message.bytes", "1000");
    write("too large once inflated", "grown", "gzip", new SimpleRecord(1, new byte[5000]));
    AdminScript.createAndAwait(
        out, "shrunk", "compression.type", "gzip", "max.message.bytes", "1000");
    write("too large until compressed", "shrunk", "none", new SimpleRecord(1, new byte[5000]));

    AdminScript.createAndAwait(out, "capped", "max.decompressed.message.bytes", "1000");
    for (String codec : List.of("none", "lz4")) {
      for (int size = 990; size <= 996; size++) {
        out.codes(
            codec + " value of " + size,
            produce("capped", codec, new SimpleRecord(1, new byte[size])),
            9);
      }
    }
  }

  private void badRecords() {
    AdminScript.createAndAwait(
        out,
        "strict",
        "cleanup.policy",
        "compact",
        "message.timestamp.before.max.ms",
        "" + HOUR_MILLIS,
        "message.timestamp.after.max.ms",
        "" + HOUR_MILLIS);
    long now = System.currentTimeMillis();
    SimpleRecord good = new SimpleRecord(now, KEY, KEY);
    SimpleRecord keyless = new SimpleRecord(now, null, KEY);
    SimpleRecord early = new SimpleRecord(now - 2 * HOUR_MILLIS, KEY, KEY);
    SimpleRecord late = new SimpleRecord(now + 2 * HOUR_MILLIS, KEY, KEY);
    for (String codec : List.of("none", "zstd")) {
      write("timely records, " + codec, "strict", codec, good, good);
      write("record with no time, " + codec, "strict", codec, new SimpleRecord(-1, KEY, KEY));
      write("keyless record, " + codec, "strict", codec, good, keyless, good);
      write("early record, " + codec, "strict", codec, good, good, early);
      write("late record, " + codec, "strict", codec, late, good);
      write("several bad records, " + codec, "strict", codec, keyless, good, early, late);
    }
  }

  /** Notes the code, the offset and the records that are blamed. */
  private void write(String step, String topic, String codec, SimpleRecord... records) {
    var answer = (ProduceResponseData) out.ask(produce(topic, codec, records), 9);
    var partition = answer.responses().iterator().next().partitionResponses().get(0);
    out.note(
        step,
        Arrays.asList(
                partition.errorCode(),
                partition.baseOffset(),
                partition.recordErrors().stream().map(error -> error.batchIndex()).toList())
            .toString());
  }

  private MemoryRecords read(String topic) {
    var answer =
        (FetchResponseData) out.ask(RecordScript.fetch(topic, Uuid.ZERO_UUID, 0, 0, 1 << 20), 12);
    return (MemoryRecords) answer.responses().get(0).partitions().get(0).records();
  }

  private static ProduceRequestData produce(String topic, String codec, SimpleRecord... records) {
    return RecordScript.produce(topic, Uuid.ZERO_UUID, 0, batch(codec, records));
  }

  private static ByteBuffer batch(String codec, SimpleRecord... records) {
    return MemoryRecords.withRecords(Compression.of(codec).build(), records).buffer();
  }

  private static byte[] text() {
    return new Random(1)
        .ints(10_000, 0, 300)
        .mapToObj(word -> "word" + word)
        .collect(Collectors.joining(" "))
        .getBytes(UTF_8);
  }
}
