package dev.quorumlog.broker.service.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.records.Partitioner;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResult;
import dev.quorumlog.v1.RecordHeader;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class PlainRecordsTest {
  private final ScheduledExecutorService workers = Executors.newSingleThreadScheduledExecutor();
  private final ThreeBrokers brokers = new ThreeBrokers();
  private final Routes routes = new Routes(brokers, brokers, workers, 5);
  private final MemoryBudget memory = new MemoryBudget(1 << 20);

  @AfterEach
  void stopWorkers() {
    workers.shutdownNow();
  }

  @Test
  void aRecordComesBackWithItsNullsHeadersAndTimestamp() {
    PlainRecord record =
        PlainRecord.newBuilder()
            .setKey(ByteString.EMPTY)
            .addHeaders(RecordHeader.newBuilder().setKey("null"))
            .addHeaders(RecordHeader.newBuilder().setKey("empty").setValue(ByteString.EMPTY))
            .setTimestamp(0)
            .build();

    produce(toPartition(1).addRecords(record).addRecords(value(3)));

    assertThat(fetch(from(1)).getRecordsList())
        .containsExactly(
            record, value(3).setOffset(1).setTimestamp(ThreeBrokers.WALL_MILLIS).build());
  }

  @Test
  void keysGoWhereKafkaSendsThemAndResultsKeepTheRequestsOrder() {
    List<ByteString> keys =
        IntStream.range(0, 50).mapToObj(i -> ByteString.copyFromUtf8("key " + i)).toList();
    var request = ProduceRequest.newBuilder().setTopic("orders");
    keys.forEach(key -> request.addRecords(value(100).setKey(key)));

    List<ProduceResult> results = produce(request);

    for (int i = 0; i < keys.size(); i++) {
      ProduceResult result = results.get(i);
      assertThat(result.getPartition()).isEqualTo(Partitioner.forKey(keys.get(i), 3));
      var read = from(result.getPartition()).setOffset(result.getOffset());
      assertThat(fetch(read).getRecords(0).getKey()).isEqualTo(keys.get(i));
    }
  }

  @Test
  void recordsAreSplitToTheTopicsLimitAndKeepTheirOrderThroughAnElection() {
    brokers.refusals.add(Refusals.of(ErrorCode.NOT_LEADER_OR_FOLLOWER, "moved"));
    brokers.refusals.add(Refusals.of(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, "not yet"));

    assertThat(produce(twentyRecords()))
        .extracting(ProduceResult::getOffset)
        .isEqualTo(LongStream.range(0, 20).boxed().toList());
    assertThat(brokers.batches(0)).hasSizeGreaterThan(4);
  }

  @Test
  void aRecordThatIsTooLargeIsRefusedAlone() {
    var request = toPartition(0).addRecords(value(1)).addRecords(value(5000)).addRecords(value(1));

    List<ProduceResult> results = produce(request);

    assertThat(results).extracting(ProduceResult::getOffset).containsExactly(0L, -1L, 1L);
    assertThat(results.get(1).getRefusal().getCode()).isEqualTo(ErrorCode.MESSAGE_TOO_LARGE);
  }

  @Test
  void aWriteThatMayHaveHappenedIsNeverSentAgain() {
    brokers.refusals.add(Refusals.uncertain(ErrorCode.NOT_LEADER_OR_FOLLOWER, "deposed"));

    assertThat(refusalOf(() -> produce(twentyRecords())).getMayHaveBeenWritten()).isTrue();
    assertThat(brokers.batches(0)).isEmpty();
  }

  @Test
  void aLeaderThatNeverComesEndsAsNotWritten() {
    brokers.hasLeaders = false;

    Refusal refusal = refusalOf(() -> produce(twentyRecords()));

    assertThat(refusal.getCode()).isEqualTo(ErrorCode.LEADER_NOT_AVAILABLE);
    assertThat(refusal.getMayHaveBeenWritten()).isFalse();
  }

  @Test
  void acksNoneGivesNoOffsetAndStillWrites() {
    assertThat(produce(twentyRecords().setAcks(Acks.ACKS_NONE)))
        .allMatch(result -> result.getOffset() == -1 && !result.hasRefusal());

    await().until(() -> memory.usedBytes() == 0);
    assertThat(fetch(from(0)).getEndOffset()).isEqualTo(20);
  }

  @Test
  void badRequestsNameTheirFault() {
    assertThat(refusalOf(() -> produce(toPartition(3).addRecords(value(1)))).getMessage())
        .isEqualTo("Topic 'orders' has no partition 3: its partitions are 0 to 2.");
    assertThat(refusalOf(() -> produce(toPartition(0))).getCode())
        .isEqualTo(ErrorCode.INVALID_REQUEST);
    assertThat(refusalOf(() -> produce(toPartition(0).addRecords(value(1).setTimestamp(-5)))))
        .returns(ErrorCode.INVALID_TIMESTAMP, Refusal::getCode);
    assertThat(refusalOf(() -> fetch(from(0).setMaxRecords(-1))).getCode())
        .isEqualTo(ErrorCode.INVALID_REQUEST);
    assertThat(refusalOf(() -> fetch(from(0).setTopic("other"))).getCode())
        .isEqualTo(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  }

  @Test
  void aFetchStartsAndStopsInsideBatches() {
    produce(twentyRecords());

    FetchResponse byCount = fetch(from(0).setOffset(1).setMaxRecords(4));
    FetchResponse bySize = fetch(from(0).setOffset(7).setMaxBytes(1));

    assertThat(byCount.getRecordsList())
        .extracting(PlainRecord::getOffset)
        .containsExactly(1L, 2L, 3L, 4L);
    assertThat(byCount.getNextOffset()).isEqualTo(5);
    assertThat(bySize.getRecordsList()).extracting(PlainRecord::getOffset).containsExactly(7L);
    assertThat(fetch(from(0).setOffset(20)).getNextOffset()).isEqualTo(20);
  }

  @Test
  void offsetsAreGatheredFromEachServerInTheOrderAsked() {
    produce(twentyRecords());
    produce(toPartition(2).addRecords(value(1)));
    brokers.refusals.add(Refusals.of(ErrorCode.OFFSET_NOT_AVAILABLE, "new leader"));
    var request = ListOffsetsRequest.newBuilder();
    for (int partition : List.of(2, 9, 0, 1)) {
      request.addQueries(OffsetQuery.newBuilder().setTopic("orders").setPartition(partition));
    }

    assertThat(OffsetLookup.start(routes, request.build()).join().getAnswersList())
        .extracting(OffsetAnswer::getOffset)
        .containsExactly(1L, -1L, 20L, 0L);
  }

  private List<ProduceResult> produce(ProduceRequest.Builder request) {
    return ProxiedWrite.start(routes, memory, request.build(), true).join().getResultsList();
  }

  private FetchResponse fetch(FetchRequest.Builder request) {
    return ProxiedRead.start(routes, request.build()).join();
  }

  private static Refusal refusalOf(Runnable call) {
    return Failures.refusalOf(catchThrowable(call::run));
  }

  private static ProduceRequest.Builder twentyRecords() {
    ProduceRequest.Builder request = toPartition(0);
    IntStream.range(0, 20).forEach(i -> request.addRecords(value(250)));
    return request;
  }

  private static ProduceRequest.Builder toPartition(int partition) {
    return ProduceRequest.newBuilder().setTopic("orders").setPartition(partition);
  }

  private static FetchRequest.Builder from(int partition) {
    return FetchRequest.newBuilder().setTopic("orders").setPartition(partition);
  }

  private static PlainRecord.Builder value(int sizeBytes) {
    return PlainRecord.newBuilder().setValue(ByteString.copyFromUtf8("v".repeat(sizeBytes)));
  }
}
