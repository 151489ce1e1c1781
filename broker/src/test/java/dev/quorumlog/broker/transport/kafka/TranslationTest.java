package dev.quorumlog.broker.transport.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.transport.kafka.exchange.Endpoint;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.LeaderHint;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import dev.quorumlog.v1.WriteResult;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListGroupsResponseData;
import org.apache.kafka.common.message.ListGroupsResponseData.ListedGroup;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseBroker;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.StreamsGroupHeartbeatRequestData;
import org.apache.kafka.common.message.StreamsGroupHeartbeatResponseData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a healthy cluster, and so the comparison with Kafka, does not show. */
@ExtendWith(FakeClient.NoLeaks.class)
class TranslationTest {
  private final FakeApi api = new FakeApi();
  private final FakeClient client = new FakeClient(api);

  @Test
  void theTableOfEndpointsAgreesWithKafkas() {
    for (Endpoint<?> endpoint : Endpoints.ALL) {
      ApiKeys key = ApiKeys.forId(endpoint.key());
      assertThat(endpoint.name()).isEqualTo(key.name);
      assertThat(endpoint.emptyRequest().get().apiKey()).isEqualTo(key.id);
      assertThat(endpoint.oldest()).isEqualTo(key.oldestVersion());
      assertThat(endpoint.newest()).isLessThanOrEqualTo(key.latestVersion(false));
      for (short version = key.oldestVersion(); version <= endpoint.newest(); version++) {
        assertThat(endpoint.requestHeaderVersion(version))
            .isEqualTo(key.requestHeaderVersion(version));
        assertThat(endpoint.responseHeaderVersion(version))
            .isEqualTo(key.responseHeaderVersion(version));
      }
    }
  }

  @Test
  void theManualListsEveryEndpoint() throws IOException {
    String page = Files.readString(Path.of("../docs/reference/kafka-compatibility.md"));
    for (Endpoint<?> endpoint : Endpoints.ALL) {
      String upTo = endpoint.newest() == endpoint.oldest() ? "" : "–" + endpoint.newest();
      assertThat(page)
          .containsPattern("\\b" + endpoint.name() + " " + endpoint.oldest() + upTo + "[, ]");
    }
  }

  @Test
  void everyCodeHasKafkasNumber() {
    for (ErrorCode code : ErrorCode.values()) {
      if (code != ErrorCode.UNRECOGNIZED
          && code.getNumber() <= ErrorCode.UNKNOWN_SERVER_ERROR_VALUE) {
        assertThat(Errors.forCode(Codes.of(code)).name()).isEqualTo(code.name());
      }
    }
    assertThat(Codes.REBOOTSTRAP_REQUIRED).isEqualTo(Errors.REBOOTSTRAP_REQUIRED.code());
  }

  @Test
  void aStreamsGroupIsRefusedWithWhatToSetInstead() {
    client.send(new StreamsGroupHeartbeatRequestData().setGroupId("g"), 0);

    var answer = client.answer(new StreamsGroupHeartbeatResponseData(), 0).body();
    assertThat(answer.errorCode()).isEqualTo(Errors.INVALID_REQUEST.code());
    assertThat(answer.errorMessage()).contains("group.protocol=classic");
  }

  @Test
  void aNewerClientIsToldWhichApiVersionsToUse() {
    client.send(
        ByteBuffer.allocate(16)
            .putInt(12)
            .putShort((short) 18)
            .putShort((short) 99)
            .putInt(5)
            .array());

    var answer = client.answer(new ApiVersionsResponseData(), 0);
    assertThat(answer.correlationId()).isEqualTo(5);
    assertThat(answer.body().errorCode()).isEqualTo(Errors.UNSUPPORTED_VERSION.code());
    assertThat(answer.body().apiKeys().find((short) 18).maxVersion()).isEqualTo((short) 5);
  }

  @Test
  void metadataNamesAStandInAndOnlyLiveBrokers() {
    client.send(new MetadataRequestData().setTopics(null), 12);
    api.answer(
        LogOperations.METADATA,
        cluster(PartitionInfo.newBuilder().setServedBy(1).addReplicas(2).addReplicas(1)));

    MetadataResponseData answer = client.answer(new MetadataResponseData(), 12).body();
    assertThat(answer.brokers()).extracting(MetadataResponseBroker::nodeId).containsExactly(1);
    assertThat(answer.controllerId()).isEqualTo(1);
    MetadataResponsePartition partition = answer.topics().find("t").partitions().get(0);
    assertThat(partition.leaderId()).isEqualTo(1);
    assertThat(partition.offlineReplicas()).containsExactly(2);
  }

  @Test
  void aRefusedWriteSaysWhoLeadsAndWhereThatIs() {
    client.send(Frames.produce(-1, Frames.batch(1)), 12);
    Refusal moved =
        Refusal.newBuilder()
            .setCode(ErrorCode.NOT_LEADER_OR_FOLLOWER)
            .setLeader(LeaderHint.newBuilder().setBrokerId(1).setLeaderEpoch(4))
            .build();
    api.appends
        .get(0)
        .answer()
        .complete(List.of(WriteResult.newBuilder().setRefusal(moved).build()));
    client.run();
    api.answer(LogOperations.METADATA, cluster(PartitionInfo.newBuilder()));

    ProduceResponseData answer = client.answer(new ProduceResponseData(), 12).body();
    assertThat(
            answer
                .responses()
                .iterator()
                .next()
                .partitionResponses()
                .get(0)
                .currentLeader()
                .leaderEpoch())
        .isEqualTo(4);
    assertThat(answer.nodeEndpoints().find(1).port()).isEqualTo(9092);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aConsumerOfAnOlderEpochIsFencedBeforeItReadsOnOrResets(boolean outOfRange) {
    client.send(Frames.fetch(3), 17);
    ByteString newer = ByteString.copyFrom(ByteBuffer.wrap(Frames.batch(1)).putInt(12, 4).array());
    ReadResult.Builder result = ReadResult.newBuilder();
    api.answer(
        LogOperations.FETCH_BATCHES,
        ReadResponse.newBuilder()
            .addResults(
                outOfRange
                    ? result.setRefusal(Refusals.of(ErrorCode.OFFSET_OUT_OF_RANGE, ""))
                    : result.addBatches(newer))
            .build());
    client.run();
    api.answer(
        LogOperations.METADATA, cluster(PartitionInfo.newBuilder().setLeader(1).setLeaderEpoch(4)));

    var partition =
        client.answer(new FetchResponseData(), 17).body().responses().get(0).partitions().get(0);
    assertThat(partition.errorCode()).isEqualTo(Errors.FENCED_LEADER_EPOCH.code());
    assertThat(partition.records().sizeInBytes()).isZero();
    assertThat(partition.currentLeader().leaderEpoch()).isEqualTo(4);
  }

  @Test
  void aReplicaWithNoLeaderNeverReportsATruncation() {
    OffsetForLeaderEpochRequestData request = new OffsetForLeaderEpochRequestData();
    request
        .topics()
        .add(
            new OffsetForLeaderTopic()
                .setTopic("t")
                .setPartitions(List.of(new OffsetForLeaderPartition().setLeaderEpoch(3))));
    client.send(request, 4);
    api.answer(
        LogOperations.LIST_OFFSETS,
        ListOffsetsResponse.newBuilder()
            .addAnswers(OffsetAnswer.newBuilder().setOffset(90).setIsLowerBound(true))
            .build());
    client.run();
    api.answer(LogOperations.METADATA, cluster(PartitionInfo.newBuilder()));

    var end =
        client
            .answer(new OffsetForLeaderEpochResponseData(), 4)
            .body()
            .topics()
            .find("t")
            .partitions()
            .get(0);
    assertThat(end.endOffset()).isEqualTo(Long.MAX_VALUE);
  }

  @ParameterizedTest
  @EnumSource(names = {"COORDINATOR_NOT_AVAILABLE", "BROKER_NOT_AVAILABLE", "REQUEST_TIMED_OUT"})
  void aMemberThatCannotJoinOrSyncHereIsToldToFindItsCoordinator(ErrorCode cause) {
    client.send(new JoinGroupRequestData().setGroupId("g"), 5);
    api.calls.remove().answer().completeExceptionally(new RefusedException(cause, ""));
    assertThat(client.answer(new JoinGroupResponseData(), 5).body().errorCode())
        .isEqualTo(Errors.NOT_COORDINATOR.code());

    client.send(new SyncGroupRequestData().setGroupId("g"), 3);
    api.calls.remove().answer().completeExceptionally(new RefusedException(cause, ""));
    assertThat(client.answer(new SyncGroupResponseData(), 3).body().errorCode())
        .isEqualTo(Errors.NOT_COORDINATOR.code());
  }

  @Test
  void aBrokerListsOnlyTheGroupsThatItCoordinates() {
    client.send(new ListGroupsRequestData(), 4);
    api.answer(
        GroupOperations.LIST_GROUPS,
        ListGroupsResponse.newBuilder()
            .addGroups(GroupSummary.newBuilder().setGroup("a"))
            .addGroups(GroupSummary.newBuilder().setGroup("bb"))
            .build());

    assertThat(client.answer(new ListGroupsResponseData(), 4).body().groups())
        .extracting(ListedGroup::groupId)
        .containsExactly("a");
  }

  private static MetadataResponse cluster(PartitionInfo.Builder partition) {
    return MetadataResponse.newBuilder()
        .setBrokerId(1)
        .addBrokers(Broker.newBuilder().setId(1).setKafkaAddress("127.0.0.1:9092").setLive(true))
        .addBrokers(Broker.newBuilder().setId(2).setKafkaAddress("127.0.0.1:9093"))
        .addTopics(TopicInfo.newBuilder().setName("t").setId(7).addPartitions(partition))
        .build();
  }
}
