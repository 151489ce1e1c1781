package dev.quorumlog.broker.sim;

import static dev.quorumlog.v1.ErrorCode.INVALID_RECORD;
import static dev.quorumlog.v1.ErrorCode.MESSAGE_TOO_LARGE;
import static dev.quorumlog.v1.ErrorCode.NONE;
import static dev.quorumlog.v1.ErrorCode.NOT_LEADER_OR_FOLLOWER;
import static dev.quorumlog.v1.ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Compression;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.RecordError;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What Kafka's producers expect of a write. */
@ExtendWith(SilentNodes.class)
class WriteScenarioTest {
  private final SimCluster cluster = SimCluster.start(Shape.of(1, 0));
  private SimPartition log;

  @Test
  void batchesKeepTheirOrderWhileSomeAreRecompressed() {
    create(Map.of("compression.type", "lz4"));
    SimBatch[] batches =
        IntStream.range(0, 20)
            .mapToObj(i -> batch(Compression.values()[i % 5], i, 100))
            .toArray(SimBatch[]::new);

    assertThat(send(batches))
        .extracting(WriteResult::getBaseOffset)
        .containsExactlyElementsOf(IntStream.range(0, 20).asLongStream().boxed().toList());
    assertThat(send(batches[19]).get(0).getBaseOffset()).isEqualTo(19);
    assertThat(log.fetch(1, 0).getBatchesList())
        .hasSize(20)
        .allMatch(batch -> BatchHeader.of(batch).compression() == Compression.LZ4);
  }

  @Test
  void aBatchThatGrowsTooLargeIsRefusedButItsRetryIsRecognised() {
    create(Map.of("compression.type", "uncompressed"));
    SimBatch first = batch(Compression.ZSTD, 0, 5000);
    assertThat(codes(first)).containsExactly(NONE);
    log.set("max.message.bytes", 1000);

    assertThat(codes(first, batch(Compression.ZSTD, 1, 5000), batch(Compression.ZSTD, 1, 0)))
        .containsExactly(NONE, MESSAGE_TOO_LARGE, NONE);
  }

  @Test
  void aRefusalNamesTheKeylessRecord() {
    create(Map.of("cleanup.policy", "compact"));
    SimBatch batch =
        cluster.newBatch(
            log.topic(),
            0,
            number ->
                new BatchBuilder(Compression.GZIP)
                    .append(1, ByteString.EMPTY, SimBatch.value(number, 0, 0))
                    .append(1, null, SimBatch.value(number, 1, 0)));

    WriteResult result = send(batch).get(0);
    assertThat(result.getRefusal().getCode()).isEqualTo(INVALID_RECORD);
    assertThat(result.getRecordErrorsList()).extracting(RecordError::getIndex).containsExactly(1);
  }

  @Test
  void aProducerGoesOnInMidSequenceInANewTopic() {
    create(Map.of());
    // The invariants know of no earlier topic, and would miss sequences 0 to 6.
    cluster.invariants.switchOff();
    SimBatch[] inFlight = {batch(Compression.NONE, 7, 0), batch(Compression.NONE, 8, 0)};

    assertThat(codes(inFlight))
        .containsExactly(NOT_LEADER_OR_FOLLOWER, OUT_OF_ORDER_SEQUENCE_NUMBER);
    assertThat(codes(inFlight)).containsExactly(NONE, NONE);
  }

  @Test
  void aBatchThatOvertakesItsProducersFirstIsNotStoredBeforeIt() {
    create(Map.of());
    SimBatch second = batch(Compression.NONE, 1, 0);

    assertThat(codes(second)).containsExactly(NOT_LEADER_OR_FOLLOWER);
    assertThat(send(batch(Compression.NONE, 0, 0), second))
        .extracting(WriteResult::getBaseOffset)
        .containsExactly(0L, 1L);
  }

  private void create(Map<String, String> settings) {
    log = cluster.createTopic("t", List.of(1), settings);
  }

  private SimBatch batch(Compression compression, int sequence, int paddingBytes) {
    return cluster.newBatch(
        log.topic(),
        0,
        number ->
            new BatchBuilder(compression)
                .producer(7, 0, sequence)
                .append(1, null, SimBatch.value(number, 0, paddingBytes)));
  }

  private List<ErrorCode> codes(SimBatch... batches) {
    return send(batches).stream().map(result -> result.getRefusal().getCode()).toList();
  }

  /** All at once, as the Kafka listener would. */
  private List<WriteResult> send(SimBatch... batches) {
    Stream.of(batches).forEach(SimBatch::attempted);
    List<BatchWrite> writes =
        Stream.of(batches)
            .map(batch -> new BatchWrite("t", 0, 0, batch.toWrite().batch(), true))
            .toList();
    List<WriteResult> results = new ArrayList<>();
    cluster.node(1).input(node -> node.append(writes, Acks.ACKS_ALL, 5000, results::addAll));
    cluster.await("the answers", () -> !results.isEmpty());
    return results;
  }
}
