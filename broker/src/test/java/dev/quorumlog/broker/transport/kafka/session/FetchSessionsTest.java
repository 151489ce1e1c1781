package dev.quorumlog.broker.transport.kafka.session;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.StoredBatches;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchRequestData.ForgottenTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.junit.jupiter.api.Test;

class FetchSessionsTest {
  /** Room for two sessions of three partitions. */
  private final FetchSessions sessions = new FetchSessions(2500);

  private final long[] ends = new long[10];
  private final short[] errors = new short[10];
  private final List<Integer> read = new ArrayList<>();

  @Test
  void theFirstAnswerIsWholeAndLaterOnesHoldOnlyNews() {
    FetchResponseData first = ask(1, request(0, 0, 0, 0, 1, 2));
    assertThat(partitions(first)).containsExactly(0, 1, 2);
    int id = first.sessionId();

    assertThat(partitions(ask(1, request(id, 1, 0)))).isEmpty();
    ends[1] = 5;
    assertThat(partitions(ask(1, request(id, 2, 0)))).containsExactly(1);
    assertThat(partitions(ask(1, request(id, 3, 0)))).as("still unread").containsExactly(1);
    assertThat(partitions(ask(1, request(id, 4, 5, 1)))).isEmpty();
    errors[2] = 6;
    assertThat(partitions(ask(1, request(id, 5, 0)))).containsExactly(2);
    assertThat(partitions(ask(1, request(id, 6, 0)))).containsExactly(2);
  }

  @Test
  void aPartitionThatWasServedGoesToTheBackAndAForgottenOneIsNotRead() {
    ends[0] = 5;
    int id = ask(1, request(0, 0, 0, 0, 1, 2)).sessionId();
    FetchRequestData next = request(id, 1, 0);
    next.forgottenTopicsData().add(new ForgottenTopic().setTopic("t").setPartitions(List.of(1)));

    ask(1, next);

    assertThat(read).containsExactly(2, 0);
  }

  @Test
  void aSessionServesOnlyItsOwnConnectionAndOnlyTheNextEpoch() {
    int id = ask(1, request(0, 0, 0, 0)).sessionId();

    assertThat(ask(2, request(id, 1, 0)).errorCode()).isEqualTo(Codes.FETCH_SESSION_ID_NOT_FOUND);
    assertThat(ask(1, request(id, 2, 0)).errorCode()).isEqualTo(Codes.INVALID_FETCH_SESSION_EPOCH);
    assertThat(ask(1, request(id, 1, 0)).errorCode()).isZero();
    assertThat(ask(1, request(id, -1, 0)).sessionId()).isZero();
    assertThat(ask(1, request(id, 2, 0)).errorCode()).isEqualTo(Codes.FETCH_SESSION_ID_NOT_FOUND);
  }

  @Test
  void theLongestIdleSessionMakesRoomAndOneThatIsTooLargeIsDeclined() {
    int[] ids =
        IntStream.range(0, 3)
            .map(port -> ask(port, request(0, 0, 0, 0, 1, 2)).sessionId())
            .toArray();

    FetchResponseData large = ask(3, request(0, 0, 0, IntStream.range(0, 10).toArray()));

    assertThat(large.sessionId()).isZero();
    assertThat(partitions(large)).hasSize(10);
    assertThat(IntStream.range(0, 3).map(port -> ask(port, request(ids[port], 1, 0)).errorCode()))
        .containsExactly((int) Codes.FETCH_SESSION_ID_NOT_FOUND, 0, 0);
  }

  private static FetchRequestData request(int id, int epoch, long offset, int... partitions) {
    FetchTopic topic = new FetchTopic().setTopic("t");
    for (int partition : partitions) {
      topic.partitions().add(new FetchPartition().setPartition(partition).setFetchOffset(offset));
    }
    return new FetchRequestData().setSessionId(id).setSessionEpoch(epoch).setTopics(List.of(topic));
  }

  private FetchResponseData ask(int port, FetchRequestData request) {
    Caller caller = Caller.at(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
    return sessions
        .serve(caller, (short) 12, request, whole -> completedFuture(serve(whole)))
        .join();
  }

  private FetchResponseData serve(FetchRequestData whole) {
    read.clear();
    FetchResponseData answer = new FetchResponseData();
    FetchableTopicResponse topic = new FetchableTopicResponse().setTopic("t");
    answer.responses().add(topic);
    for (FetchPartition asked : whole.topics().get(0).partitions()) {
      int index = asked.partition();
      read.add(index);
      byte[] records = new byte[(int) (ends[index] - asked.fetchOffset())];
      topic
          .partitions()
          .add(
              new PartitionData()
                  .setPartitionIndex(index)
                  .setErrorCode(errors[index])
                  .setHighWatermark(ends[index])
                  .setRecords(StoredBatches.of(List.of(ByteString.copyFrom(records)))));
    }
    return answer;
  }

  private static List<Integer> partitions(FetchResponseData answer) {
    return answer.responses().stream()
        .flatMap(topic -> topic.partitions().stream())
        .map(PartitionData::partitionIndex)
        .toList();
  }
}
