package dev.quorumlog.broker.transport.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.OffsetAnswer;
import java.util.List;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whom a replica with no leader tells where to start. */
class LastResortTest {
  private static final long EARLIEST = -2;
  private static final long REFUSED = -1;
  private static final long START = 7;

  private final FakeApi api = new FakeApi();
  private final FakeClient client = new FakeClient(api);
  private MetadataResponse view = MetadataResponse.getDefaultInstance();

  @ParameterizedTest
  @ValueSource(longs = {EARLIEST, 1_700_000_000_000L})
  void onlyAClientThatKeepsAskingIsAnswered(long timestamp) {
    for (int second = 0; second < Limits.LAST_RESORT_SECONDS; second++) {
      assertThat(ask(0, timestamp, true)).isEqualTo(REFUSED);
      client.passSeconds(1);
    }

    assertThat(ask(0, timestamp, true)).isEqualTo(START);
    assertThat(ask(1, timestamp, true)).as("another partition").isEqualTo(REFUSED);
    client.passSeconds(31);
    assertThat(ask(0, timestamp, true)).as("much later").isEqualTo(REFUSED);
  }

  @Test
  void timeThatAClientSpentElsewhereDoesNotCount() {
    assertThat(ask(0, EARLIEST, true)).isEqualTo(REFUSED);
    client.passSeconds(2 * Limits.LAST_RESORT_SECONDS);
    assertThat(ask(0, EARLIEST, true)).isEqualTo(REFUSED);
  }

  @ParameterizedTest
  @CsvSource({"apache-kafka-java, false", "confluent-kafka-go, false", "librdkafka, true"})
  void aClientThatIsRefusedIsSentAwayUnlessThatWouldEndIt(String software, boolean staysOpen) {
    client.send(
        new ApiVersionsRequestData().setClientSoftwareName(software).setClientSoftwareVersion("1"),
        3);
    answerMetadata();
    client.answer(new ApiVersionsResponseData(), 3);
    client.passSeconds(Limits.DEAD_END_SECONDS);
    view = MetadataResponse.newBuilder().setPossiblyStale(true).build();

    assertThat(ask(0, EARLIEST, true)).isEqualTo(REFUSED);

    assertThat(client.isOpen()).isEqualTo(staysOpen);
  }

  @Test
  void aLeaderAnswersAtOnce() {
    assertThat(ask(0, EARLIEST, false)).isEqualTo(START);
  }

  private long ask(int partition, long timestamp, boolean isLowerBound) {
    var asked = new ListOffsetsPartition().setPartitionIndex(partition).setTimestamp(timestamp);
    var topic = new ListOffsetsTopic().setName("t").setPartitions(List.of(asked));
    client.send(new ListOffsetsRequestData().setTopics(List.of(topic)), 7);
    var start = OffsetAnswer.newBuilder().setOffset(START).setIsLowerBound(isLowerBound);
    api.answer(
        LogOperations.LIST_OFFSETS, ListOffsetsResponse.newBuilder().addAnswers(start).build());
    answerMetadata();
    var found =
        client.answer(new ListOffsetsResponseData(), 7).body().topics().get(0).partitions().get(0);
    assertThat(Errors.forCode(found.errorCode()))
        .isEqualTo(found.offset() == REFUSED ? Errors.OFFSET_NOT_AVAILABLE : Errors.NONE);
    return found.offset();
  }

  private void answerMetadata() {
    for (client.run(); !api.calls.isEmpty(); client.run()) {
      api.answer(LogOperations.METADATA, view);
    }
  }
}
