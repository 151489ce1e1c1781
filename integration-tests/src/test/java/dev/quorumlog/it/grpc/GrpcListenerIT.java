package dev.quorumlog.it.grpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResult;
import dev.quorumlog.v1.RecordHeader;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.protobuf.StatusProto;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A program that has only the generated stubs, and talks to whichever broker it likes. */
class GrpcListenerIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(3));

  private final Cluster cluster = CLUSTERS.shared();

  @Test
  void theFirstWriteCreatesItsTopicAndEveryBrokerTakesAndServesRecords() {
    PlainRecord record =
        text("v")
            .setKey(ByteString.EMPTY)
            .addHeaders(RecordHeader.newBuilder().setKey("no value"))
            .setTimestamp(System.currentTimeMillis())
            .build();

    List<Long> offsets =
        cluster.brokers().stream()
            .map(broker -> broker.log().produce(to("fresh").addRecords(record).build()))
            .map(response -> response.getResults(0).getOffset())
            .toList();

    assertThat(offsets).containsExactly(0L, 1L, 2L);
    for (Node broker : cluster.brokers()) {
      assertThat(broker.log().fetch(from("fresh").build()).getRecordsList())
          .isEqualTo(offsets.stream().map(it -> record.toBuilder().setOffset(it).build()).toList());
    }
  }

  @Test
  void keyedRecordsSpreadOverLeadersAndTheirEndsAreListed() {
    cluster.createTopic("keyed", "1:2:3,2:3:1,3:1:2");
    ProduceRequest.Builder request = to("keyed");
    for (int i = 0; i < 60; i++) {
      request.addRecords(text("v").setKey(ByteString.copyFromUtf8("key " + i)));
    }

    List<ProduceResult> results = cluster.node(1).log().produce(request.build()).getResultsList();

    var ends = ListOffsetsRequest.newBuilder();
    for (int partition = 0; partition < 3; partition++) {
      ends.addQueries(OffsetQuery.newBuilder().setTopic("keyed").setPartition(partition));
    }
    assertThat(cluster.node(2).log().listOffsets(ends.build()).getAnswersList())
        .extracting(OffsetAnswer::getOffset)
        .doesNotContain(0L)
        .isEqualTo(
            LongStream.range(0, 3)
                .mapToObj(it -> results.stream().filter(r -> r.getPartition() == it).count())
                .toList());
  }

  @Test
  void aRequestAboveTheTopicsLimitIsSplitAndALargeRecordIsForwardedWhole() {
    cluster.createTopic("large", "1:2:3", "max.message.bytes=" + (4 << 20));
    ProduceRequest.Builder request = to("large");
    Random random = new Random(1);
    for (int i = 0; i < 3; i++) {
      byte[] value = new byte[3 << 20];
      random.nextBytes(value);
      request.addRecords(PlainRecord.newBuilder().setValue(ByteString.copyFrom(value)));
    }
    Node follower = followerOf("large");

    assertThat(follower.log().produce(request.build()).getResultsList())
        .extracting(ProduceResult::getOffset)
        .containsExactly(0L, 1L, 2L);

    FetchResponse last = follower.log().fetch(from("large").setOffset(2).build());
    assertThat(last.getRecords(0).getValue()).isEqualTo(request.getRecords(2).getValue());
  }

  @Test
  void aTailOnAFollowerGetsEachRecordAsItIsCommitted() {
    cluster.createTopic("tailed", "1:2:3");
    Node follower = followerOf("tailed");
    Iterator<FetchResponse> tail = follower.log().tail(from("tailed").build());

    for (Acks acks : List.of(Acks.ACKS_ALL, Acks.ACKS_LEADER, Acks.ACKS_NONE)) {
      follower.log().produce(to("tailed").setAcks(acks).addRecords(text(acks.name())).build());

      assertThat(tail.next().getRecordsList())
          .extracting(record -> record.getValue().toStringUtf8())
          .containsExactly(acks.name());
    }
  }

  @Test
  void refusalsHaveACanonicalCodeANameAndAnOutcome() throws InvalidProtocolBufferException {
    cluster.createTopic("strict", "1:2:3", "max.message.bytes=1024");
    Node follower = followerOf("strict");

    assertRefused(
        () -> follower.log().produce(to("strict").addRecords(text("x".repeat(2000))).build()),
        Status.Code.INVALID_ARGUMENT,
        "MESSAGE_TOO_LARGE");
    assertRefused(
        () -> follower.log().produce(to("no\ngood").addRecords(text("x")).build()),
        Status.Code.INVALID_ARGUMENT,
        "INVALID_TOPIC_EXCEPTION");
    assertRefused(
        () -> follower.log().fetch(from("absent").build()),
        Status.Code.NOT_FOUND,
        "UNKNOWN_TOPIC_OR_PARTITION");
    assertRefused(
        () -> follower.log().fetch(from("strict").setOffset(7).build()),
        Status.Code.OUT_OF_RANGE,
        "OFFSET_OUT_OF_RANGE");
  }

  @Test
  void aWriteThroughAFollowerOutlastsTheDeathOfItsLeader() {
    cluster.createTopic("failover", "1:2:3");
    Node leader = cluster.leader("failover", 0);
    Node follower = followerOf("failover");
    follower.log().produce(to("failover").addRecords(text("before")).build());

    leader.kill();
    try {
      // A write sent before the follower knows of the death could end as "may have been written".
      Patience.await("the follower to give up on its leader")
          .until(
              () ->
                  cluster.describe("failover", follower).getPartitions(0).getLeader()
                      != leader.id());
      follower.log().produce(to("failover").addRecords(text("after")).build());

      assertThat(follower.log().fetch(from("failover").build()).getRecordsList())
          .extracting(record -> record.getValue().toStringUtf8())
          .containsExactly("before", "after");
    } finally {
      cluster.startAll();
    }
  }

  @Test
  void everyBrokerOfAWorkingClusterIsHealthy() {
    for (Node broker : cluster.brokers()) {
      var health = HealthGrpc.newBlockingStub(broker.channel());
      Patience.await(broker + " to be serving")
          .untilAsserted(
              () ->
                  assertThat(health.check(HealthCheckRequest.getDefaultInstance()).getStatus())
                      .isEqualTo(ServingStatus.SERVING));
    }
  }

  private Node followerOf(String topic) {
    return cluster.node(cluster.leader(topic, 0).id() % 3 + 1);
  }

  private static void assertRefused(Runnable call, Status.Code code, String reason)
      throws InvalidProtocolBufferException {
    StatusRuntimeException error = catchThrowableOfType(StatusRuntimeException.class, call::run);
    assertThat(error.getStatus().getCode()).as(error.getMessage()).isEqualTo(code);
    ErrorInfo info = StatusProto.fromThrowable(error).getDetails(0).unpack(ErrorInfo.class);
    assertThat(info.getReason()).isEqualTo(reason);
    assertThat(info.getMetadataMap()).containsEntry("outcome", "not_written");
  }

  private static ProduceRequest.Builder to(String topic) {
    return ProduceRequest.newBuilder().setTopic(topic);
  }

  private static FetchRequest.Builder from(String topic) {
    return FetchRequest.newBuilder().setTopic(topic);
  }

  private static PlainRecord.Builder text(String value) {
    return PlainRecord.newBuilder().setValue(ByteString.copyFromUtf8(value));
  }
}
