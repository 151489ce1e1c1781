package dev.quorumlog.broker.service.consumer;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.guard.RecordingNode;
import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class LocatorTest {
  private final ScheduledExecutorService loop = Executors.newSingleThreadScheduledExecutor();
  private final RecordingNode node = new RecordingNode();
  private final Locator locator =
      new Locator(
          new LoopCalls(node, new Caller("", 0, Principal.ANONYMOUS), loop),
          new HostedConsumer.Options(
              "g", "c", null, 45_000, OffsetQuery.Kind.LATEST, false, Isolation.READ_COMMITTED));
  private final Cursor cursor = new Cursor(TopicPartition.newBuilder().setTopic("t").build());

  @AfterEach
  void stopLoop() {
    loop.shutdownNow();
  }

  @Test
  void aTruncatedCursorWaitsForAReplicaThatKnowsTheCut() throws Exception {
    cursor.epoch = 3;
    cursor.lookUp(OffsetQuery.Kind.END_OF_EPOCH);

    locate(OffsetAnswer.newBuilder().setOffset(Long.MAX_VALUE).setIsLowerBound(true));
    assertThat(cursor.offset).isEqualTo(Cursor.UNKNOWN);
    assertThat(cursor.epoch).isEqualTo(3);

    locate(OffsetAnswer.newBuilder().setOffset(100).setLeaderEpoch(2));
    assertThat(cursor.offset).isEqualTo(100);
    assertThat(cursor.epoch).isEqualTo(2);
  }

  @Test
  void anOvertakenCursorIsNotSentBackByAReplicaWhoseStartIsStale() throws Exception {
    cursor.offset = 45;
    cursor.reset(OffsetQuery.Kind.EARLIEST);
    locate(OffsetAnswer.newBuilder().setOffset(0).setIsLowerBound(true));
    assertThat(cursor.offset).isEqualTo(45);

    cursor.reset(OffsetQuery.Kind.EARLIEST);
    locate(OffsetAnswer.newBuilder().setOffset(7));
    assertThat(cursor.offset).as("a leader's word, for an offset past its end").isEqualTo(7);

    cursor.lookUp(OffsetQuery.Kind.EARLIEST);
    locate(OffsetAnswer.newBuilder().setOffset(0).setIsLowerBound(true));
    assertThat(cursor.offset).as("one that asks for the beginning").isZero();
  }

  private void locate(OffsetAnswer.Builder answer) throws Exception {
    node.answers =
        request -> completedFuture(ListOffsetsResponse.newBuilder().addAnswers(answer).build());
    var done = new CompletableFuture<Refusal>();
    locator.locate(List.of(cursor), done::complete);
    assertThat(done.get().getCode()).isEqualTo(ErrorCode.NONE);
  }
}
