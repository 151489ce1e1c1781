package dev.quorumlog.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.zip.CRC32C;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsPartition;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsTopic;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData.WritableTxnMarker;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData.WritableTxnMarkerTopic;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Good and bad requests that write and read records. */
final class RecordScript {
  private static final String TOPIC = "records";
  private static final Uuid FOREIGN = new Uuid(5, 6);

  private final Transcript out;
  private final Uuid id;

  RecordScript(Transcript out) {
    this.out = out;
    id = AdminScript.createAndAwait(out, TOPIC, "max.message.bytes", "10000");
    AdminScript.createAndAwait(out, "compacted", "cleanup.policy", "compact");
  }

  void play() {
    out.whole("latest of an empty partition", offsets(TOPIC, 0, -1), 7);
    out.whole("largest time of an empty partition", offsets(TOPIC, 0, -3), 7);
    writes();
    badBatches();
    idempotence();
    producerStates();
    reads();
    lookups();
    deletions();
    frames();
  }

  private void writes() {
    for (int version = 3; version <= 13; version++) {
      out.whole("produce v" + version, produce(batch("none", 1000L * version)), version);
    }
    for (String codec : List.of("gzip", "snappy", "lz4", "zstd")) {
      out.whole("produce " + codec, produce(batch(codec, 500)), 9);
    }
    out.codes("zstd in an old produce", produce(batch("zstd", 500)), 6);
    out.whole("produce with acks=1", produce(batch("none", 500)).setAcks((short) 1), 9);
    out.codes("produce with acks=2", produce(batch("none", 500)).setAcks((short) 2), 9);
    out.codes(
        "refused produce with acks=0",
        produce("absent", id, 0, batch("none", 1)).setAcks((short) 0),
        9);
    out.whole("produce to no topic", produce("absent", id, 0, batch("none", 1)), 9);
    out.whole("produce to no partition", produce(TOPIC, id, 9, batch("none", 1)), 9);
    out.codes("produce to a negative partition", produce(TOPIC, id, -1, batch("none", 1)), 9);
    out.codes("produce to no topic id", produce(TOPIC, FOREIGN, 0, batch("none", 1)), 13);
    out.codes("keyless record in a compacted topic", produce("compacted", id, 0, large(1)), 9);
    out.codes("batch over the topic's limit", produce(large(20_000)), 9);
  }

  private void badBatches() {
    ByteBuffer flipped = batch("none", 1);
    out.codes("bad CRC", produce(flipped.put(70, (byte) ~flipped.get(70))), 9);
    out.codes("batch cut short", produce(batch("none", 1).limit(65)), 9);
    out.codes("no batch", produce(ByteBuffer.allocate(0)), 9);
    out.codes(
        "two batches",
        produce(ByteBuffer.allocate(999).put(batch("none", 1)).put(batch("none", 1)).flip()),
        9);
    out.codes(
        "count too high", produce(forged("none", bytes -> bytes.putInt(57, 3).putInt(23, 2))), 9);
    out.codes(
        "count too low", produce(forged("none", bytes -> bytes.putInt(57, 1).putInt(23, 0))), 9);
    out.codes("count of zero", produce(forged("none", bytes -> bytes.putInt(57, 0))), 9);
    out.codes("last offset lies", produce(forged("none", bytes -> bytes.putInt(23, 7))), 9);
    out.codes(
        "compressed count lies",
        produce(forged("gzip", bytes -> bytes.putInt(57, 3).putInt(23, 2))),
        9);
    out.codes(
        "control batch", produce(forged("none", bytes -> bytes.putShort(21, (short) 0x20))), 9);
    out.codes(
        "unknown compression", produce(forged("none", bytes -> bytes.putShort(21, (short) 7))), 9);
    out.codes(
        "garbage for gzip", produce(forged("none", bytes -> bytes.putShort(21, (short) 1))), 9);
    out.codes(
        "old message format",
        produce(
            MemoryRecords.withRecords((byte) 1, Compression.NONE, new SimpleRecord(new byte[50]))
                .buffer()),
        9);
  }

  private void idempotence() {
    InitProducerIdRequestData init = new InitProducerIdRequestData().setTransactionalId(null);
    out.awaitSuccess(init, 4);
    out.whole("producer id", init, 4);
    out.codes("empty transactional id", new InitProducerIdRequestData().setTransactionalId(""), 4);
    long producer = ((InitProducerIdResponseData) out.ask(init, 4)).producerId();
    out.whole("first sequence", sequenced(producer, 0, 0), 9);
    out.whole("next sequence", sequenced(producer, 0, 1), 9);
    out.whole("retried sequence", sequenced(producer, 0, 0), 9);
    out.codes("skipped sequence", sequenced(producer, 0, 5), 9);
    out.codes("new epoch that does not restart", sequenced(producer, 1, 2), 9);
    out.whole("new epoch", sequenced(producer, 1, 0), 9);
    out.codes("old epoch", sequenced(producer, 0, 2), 9);
    out.codes(
        "new producer in mid-sequence", produce("compacted", id, 0, idempotent(producer, 0, 3)), 9);
    for (int sequence : List.of(3, 4)) {
      out.codes(
          "resumed producer at " + sequence,
          produce("compacted", id, 0, idempotent(producer, 0, sequence)),
          9);
    }
  }

  private void producerStates() {
    out.codes("producers", producers(TOPIC, 0), 0);
    out.codes("producers of no partition", producers(TOPIC, 9), 0);
    out.codes("producers of no topic", producers("absent", 0), 0);
    var nowhere = new WritableTxnMarkerTopic().setName("absent").setPartitionIndexes(List.of(0));
    var abort = new WritableTxnMarker().setProducerId(7).setTopics(List.of(nowhere));
    out.codes("abort in no topic", new WriteTxnMarkersRequestData().setMarkers(List.of(abort)), 1);
  }

  private static DescribeProducersRequestData producers(String topic, int partition) {
    var asked =
        new DescribeProducersRequestData.TopicRequest()
            .setName(topic)
            .setPartitionIndexes(List.of(partition));
    var request = new DescribeProducersRequestData();
    request.topics().add(asked);
    return request;
  }

  private void reads() {
    for (int version = 4; version <= 18; version++) {
      out.whole("fetch v" + version, fetch(TOPIC, id, 0, 1, 1 << 20), version);
    }
    out.whole(
        "fetch read_committed", fetch(TOPIC, id, 0, 0, 1 << 20).setIsolationLevel((byte) 1), 12);
    out.whole("fetch with a tiny limit", fetch(TOPIC, id, 0, 0, 1), 12);
    out.whole("fetch with a limit inside a batch", fetch(TOPIC, id, 0, 0, 150), 12);
    out.whole("fetch at the end", fetch(TOPIC, id, 0, 35, 1000), 12);
    out.codes("fetch past the end", fetch(TOPIC, id, 0, 999, 1000), 12);
    out.codes("fetch a negative offset", fetch(TOPIC, id, 0, -5, 1000), 12);
    out.whole("fetch from no topic", fetch("absent", id, 0, 0, 1000), 12);
    out.codes("fetch from no partition", fetch(TOPIC, id, 9, 0, 1000), 16);
    out.codes("fetch from no topic id", fetch(TOPIC, FOREIGN, 0, 0, 1000), 16);
    out.whole("fetch nothing", new FetchRequestData(), 12);
    out.whole(
        "fetch in an unknown session",
        new FetchRequestData().setSessionId(7).setSessionEpoch(3),
        12);
    FetchResponseData session =
        (FetchResponseData) out.ask(fetch(TOPIC, id, 0, 0, 1000).setSessionEpoch(0), 12);
    out.note("open a fetch session", session.sessionId() == 0 ? "declined" : "opened");
    FetchRequestData next = new FetchRequestData().setSessionId(session.sessionId());
    out.codes("skip an epoch of a fetch session", next.setSessionEpoch(2), 12);
    FetchResponseData again = (FetchResponseData) out.ask(next.setSessionEpoch(1), 12);
    out.note("go on in a fetch session", again.errorCode() + " " + again.responses().size());
    FetchRequestData ahead = fetch(TOPIC, id, 0, 0, 1000);
    ahead.topics().get(0).partitions().get(0).setCurrentLeaderEpoch(Integer.MAX_VALUE);
    out.codes("fetch with a future leader epoch", ahead, 12);
  }

  private void lookups() {
    for (long time : new long[] {-1, -2, -3, -4, -5, -6, -7, 0, 5000, 5001, 5002, 99_000}) {
      out.whole("offset for " + time, offsets(TOPIC, 0, time), 11);
    }
    out.whole("latest in v1", offsets(TOPIC, 0, -1), 1);
    out.codes("largest time in an old version", offsets(TOPIC, 0, -3), 6);
    out.whole("offset of no topic", offsets("absent", 0, -1), 7);
    out.whole("offset of no partition", offsets(TOPIC, 9, -1), 7);
    ListOffsetsRequestData ahead = offsets(TOPIC, 0, -1);
    ahead.topics().get(0).partitions().get(0).setCurrentLeaderEpoch(Integer.MAX_VALUE);
    out.codes("offset with a future leader epoch", ahead, 7);
    int epoch =
        ((ListOffsetsResponseData) out.ask(offsets(TOPIC, 0, -1), 7))
            .topics()
            .get(0)
            .partitions()
            .get(0)
            .leaderEpoch();
    out.whole("end of this epoch", endOfEpoch(TOPIC, epoch), 4);
    out.whole("end of a future epoch", endOfEpoch(TOPIC, epoch + 5), 4);
    out.whole("end of epoch 0", endOfEpoch(TOPIC, 0), 4);
    out.whole("end of no epoch", endOfEpoch(TOPIC, -1), 4);
    out.whole("end of an epoch of no topic", endOfEpoch("absent", 0), 4);
  }

  private void deletions() {
    out.whole("delete records", deleteRecords(TOPIC, 3), 2);
    out.whole("delete deleted records", deleteRecords(TOPIC, 1), 2);
    out.whole("delete records past the end", deleteRecords(TOPIC, 999), 2);
    out.whole("delete records below a negative offset", deleteRecords(TOPIC, -5), 2);
    out.whole("delete records of no topic", deleteRecords("absent", 0), 2);
    out.whole("delete records of a compacted topic", deleteRecords("compacted", 0), 2);
    out.whole("earliest after deleting", offsets(TOPIC, 0, -2), 7);
    out.codes("fetch deleted records", fetch(TOPIC, id, 0, 2, 1000), 12);
    out.whole("delete all records", deleteRecords(TOPIC, -1), 2);
  }

  private void frames() {
    out.raw("HTTP", "GET / HTTP/1.1\r\n\r\n".getBytes(UTF_8));
    Map<String, String> frames = new TreeMap<>();
    frames.put("TLS", "160301020001000000");
    frames.put("negative size", "ffffffff");
    frames.put("unknown API", "0000000a03e7000000000001ffff");
    frames.put("unknown version", "0000000a0003006300000001ffff");
    frames.put("produce v2", "000000140000000200000001ffff00010000000000000000");
    frames.put("request with no body", "0000000a0003000100000001ffff");
    frames.put("future ApiVersions", "0000000b0012006300000001ffff00");
    frames.forEach((step, hex) -> out.raw(step, HexFormat.of().parseHex(hex)));
  }

  private static ByteBuffer batch(String codec, long time) {
    return MemoryRecords.withRecords(
            Compression.of(codec).build(),
            new SimpleRecord(time, new byte[1], new byte[10]),
            new SimpleRecord(time + 1, new byte[1], null))
        .buffer();
  }

  private static ByteBuffer large(int valueBytes) {
    return MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(1, new byte[valueBytes]))
        .buffer();
  }

  private static ByteBuffer idempotent(long producer, int epoch, int sequence) {
    return MemoryRecords.withIdempotentRecords(
            Compression.NONE,
            producer,
            (short) epoch,
            sequence,
            new SimpleRecord(1, new byte[1], new byte[1]))
        .buffer();
  }

  /** A batch that was changed, with a CRC to match. */
  private static ByteBuffer forged(String codec, Consumer<ByteBuffer> change) {
    ByteBuffer bytes = batch(codec, 1);
    change.accept(bytes);
    CRC32C crc = new CRC32C();
    crc.update(bytes.duplicate().position(21));
    return bytes.putInt(17, (int) crc.getValue());
  }

  private ProduceRequestData sequenced(long producer, int epoch, int sequence) {
    return produce(idempotent(producer, epoch, sequence));
  }

  private ProduceRequestData produce(ByteBuffer batch) {
    return produce(TOPIC, id, 0, batch);
  }

  static ProduceRequestData produce(String topic, Uuid id, int partition, ByteBuffer batch) {
    ProduceRequestData request = new ProduceRequestData().setAcks((short) -1).setTimeoutMs(30_000);
    PartitionProduceData data =
        new PartitionProduceData()
            .setIndex(partition)
            .setRecords(MemoryRecords.readableRecords(batch));
    request
        .topicData()
        .add(new TopicProduceData().setName(topic).setTopicId(id).setPartitionData(List.of(data)));
    return request;
  }

  static FetchRequestData fetch(String topic, Uuid id, int partition, long offset, int maxBytes) {
    FetchPartition read =
        new FetchPartition()
            .setPartition(partition)
            .setFetchOffset(offset)
            .setPartitionMaxBytes(maxBytes);
    return new FetchRequestData()
        .setMinBytes(1)
        .setMaxWaitMs(50)
        .setTopics(
            List.of(new FetchTopic().setTopic(topic).setTopicId(id).setPartitions(List.of(read))));
  }

  static ListOffsetsRequestData offsets(String topic, int partition, long time) {
    ListOffsetsPartition asked =
        new ListOffsetsPartition().setPartitionIndex(partition).setTimestamp(time);
    return new ListOffsetsRequestData()
        .setReplicaId(-1)
        .setTopics(List.of(new ListOffsetsTopic().setName(topic).setPartitions(List.of(asked))));
  }

  private static OffsetForLeaderEpochRequestData endOfEpoch(String topic, int epoch) {
    OffsetForLeaderEpochRequestData request =
        new OffsetForLeaderEpochRequestData().setReplicaId(-1);
    request
        .topics()
        .add(
            new OffsetForLeaderTopic()
                .setTopic(topic)
                .setPartitions(List.of(new OffsetForLeaderPartition().setLeaderEpoch(epoch))));
    return request;
  }

  static DeleteRecordsRequestData deleteRecords(String topic, long offset) {
    return new DeleteRecordsRequestData()
        .setTimeoutMs(30_000)
        .setTopics(
            List.of(
                new DeleteRecordsTopic()
                    .setName(topic)
                    .setPartitions(List.of(new DeleteRecordsPartition().setOffset(offset)))));
  }
}
