package dev.quorumlog.records;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.xerial.snappy.Snappy;

/** Seeded comparisons with kafka-clients, in both directions. */
class KafkaFormatTest {
  private static final int ROUNDS = 40;

  private final Random random = new Random(1);

  @ParameterizedTest
  @EnumSource
  void kafkaReadsWhatWeWrite(Compression compression) {
    for (int round = 0; round < ROUNDS; round++) {
      List<LogRecord> records = Samples.records(random);
      int sequence = Integer.MAX_VALUE - random.nextInt(8);
      ByteString batch =
          Samples.builder(compression, records).producer(7, 3, sequence).buildShared();

      assertThat(Samples.readByKafka(batch)).isEqualTo(records);
      RecordBatch theirs = Samples.kafkaBatch(batch);
      BatchHeader ours = BatchHeader.of(batch.substring(0, BatchHeader.SIZE));
      assertThat(theirs.compressionType().name).isEqualTo(ours.compression().toString());
      assertThat(theirs.producerId()).isEqualTo(ours.producerId()).isEqualTo(7);
      assertThat(theirs.producerEpoch()).isEqualTo(ours.producerEpoch()).isEqualTo((short) 3);
      assertThat(theirs.baseSequence()).isEqualTo(ours.baseSequence()).isEqualTo(sequence);
      assertThat(theirs.lastSequence()).isEqualTo(ours.lastSequence());
      assertThat(theirs.sizeInBytes()).isEqualTo(ours.sizeBytes()).isEqualTo(batch.size());
    }
  }

  @ParameterizedTest
  @EnumSource
  void weCheckAndReadWhatKafkaWrites(Compression compression) throws Exception {
    for (int round = 0; round < ROUNDS; round++) {
      List<LogRecord> records = Samples.records(random);
      byte[] theirs = Samples.writtenByKafka(compression, records);
      byte[] padded = new byte[theirs.length + 9];
      System.arraycopy(theirs, 0, padded, 5, theirs.length);

      CheckedBatch checked = CheckedBatch.check(padded, 5, theirs.length);

      assertThat(checked.bytes().toByteArray()).isEqualTo(theirs);
      assertThat(checked.hasKeylessRecord())
          .isEqualTo(records.stream().anyMatch(record -> record.key() == null));
      assertThat(Batches.records(checked.bytes())).isEqualTo(records);
      ByteString stamped = checked.stamp(1000, 4);
      assertThat(Batches.records(stamped)).isEqualTo(Samples.readByKafka(stamped));
      assertThat(Samples.kafkaBatch(stamped).partitionLeaderEpoch()).isEqualTo(4);
      assertThat(checked.header().lastOffset()).isEqualTo(999 + records.size());
    }
  }

  @Test
  void anUncompressedBatchIsTheSameBytesAsKafkas() {
    for (int round = 0; round < ROUNDS; round++) {
      List<LogRecord> records = Samples.records(random);
      byte[] ours = Samples.builder(Compression.NONE, records).build();

      assertThat(ours).isEqualTo(Samples.writtenByKafka(Compression.NONE, records));
      assertThat(
              records.stream()
                  .mapToLong(r -> BatchBuilder.recordSizeBound(r.key(), r.value(), r.headers()))
                  .sum())
          .isGreaterThanOrEqualTo(ours.length - BatchHeader.SIZE);
    }
  }

  @Test
  void snappyMayBeOneRawBlock() throws Exception {
    for (int round = 0; round < ROUNDS; round++) {
      List<LogRecord> records = Samples.records(random);
      byte[] plain = Samples.writtenByKafka(Compression.NONE, records);
      byte[] block = Snappy.compress(Arrays.copyOfRange(plain, BatchHeader.SIZE, plain.length));

      ByteString raw =
          CheckedBatch.check(Samples.withPayload(plain, Compression.SNAPPY, block)).bytes();

      assertThat(Batches.records(raw)).isEqualTo(records).isEqualTo(Samples.readByKafka(raw));
    }
  }

  @ParameterizedTest
  @EnumSource
  void compactionKeepsOffsetsAndTheProducer(Compression compression) throws Exception {
    for (int round = 0; round < ROUNDS; round++) {
      CheckedBatch checked =
          CheckedBatch.check(
              Samples.builder(compression, Samples.records(random)).producer(7, 3, 20).build());
      if (random.nextBoolean()) {
        checked.setLogAppendTime(12_345);
      }
      ByteString batch = checked.stamp(500, 9);
      List<LogRecord> kept =
          Samples.readByKafka(batch).stream().filter(record -> random.nextBoolean()).toList();

      ByteString thinned = Batches.retain(batch, kept::contains);

      assertThat(Samples.readByKafka(thinned)).isEqualTo(kept);
      assertThat(Batches.records(thinned)).isEqualTo(kept);
      assertThat(Batches.retain(thinned, record -> true)).isSameAs(thinned);
      BatchHeader header = BatchHeader.of(thinned);
      assertThat(header.baseOffset()).isEqualTo(500);
      assertThat(header.leaderEpoch()).isEqualTo(9);
      assertThat(header.producerId()).isEqualTo(7);
      assertThat(header.lastOffset()).isEqualTo(checked.header().lastOffset());
      assertThat(header.lastSequence()).isEqualTo(checked.header().lastSequence());
      assertThat(header.compression()).isEqualTo(kept.isEmpty() ? Compression.NONE : compression);
    }
  }

  @Test
  void aKeyGoesWhereKafkaSendsIt() {
    for (int round = 0; round < 2000; round++) {
      byte[] key = new byte[random.nextInt(40)];
      random.nextBytes(key);
      int partitions = 1 + random.nextInt(1000);

      assertThat(Partitioner.forKey(ByteString.copyFrom(key), partitions))
          .isEqualTo(Utils.toPositive(Utils.murmur2(key)) % partitions);
    }
  }
}
