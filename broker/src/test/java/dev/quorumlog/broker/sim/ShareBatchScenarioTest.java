package dev.quorumlog.broker.sim;

import static dev.quorumlog.broker.sim.SimQueue.offsets;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.Delivery;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What workers get when records are large, or calls are wrong. */
@ExtendWith(SilentNodes.class)
class ShareBatchScenarioTest {
  private final SimCluster cluster =
      SimCluster.start(Shape.of(1, 0).with("offsets.topic.num.partitions", 1));
  private final SimPartition log = cluster.createTopic("jobs", List.of(1), Map.of());
  private final SimQueue queue = new SimQueue(cluster, log, "workers");

  @Test
  void whatDoesNotFitAnAnswerGoesBackAndCostsNoDelivery() {
    for (int count = 0; count < 3; count++) {
      log.writePadded(600_000);
    }
    List<Delivery> all = new ArrayList<>();
    while (all.size() < 3) {
      all.addAll(receive(8 << 20));
    }
    queue.acknowledge(Acknowledgement.Type.RELEASE, all);
    assertThat(offsets(receive(1000))).containsExactly(0L);
    assertThat(receive(8 << 20)).extracting(Delivery::getDeliveryCount).containsExactly(2, 2);
  }

  @Test
  void aRecordThatIsTooLargeForTheDeadLetterTopicLeavesItsOriginThere() {
    var letters =
        cluster.createTopic(
            "dlq",
            List.of(1),
            Map.of("errors.deadletterqueue.group.enable", "true", "max.message.bytes", "1000"));
    queue.set("errors.deadletterqueue.topic.name", "dlq");
    log.writePadded(5000);
    queue.acknowledge(Acknowledgement.Type.REJECT, receive(0));
    cluster.await("it is given up", () -> queue.progress().getRejected() == 1);
    LogRecord letter = letters.read(1, 0).get(0);
    assertThat(letter.value()).isNull();
    assertThat(Iterables.getLast(letter.headers()).value().toStringUtf8()).contains("too large");
  }

  @Test
  void aBadCallIsRefusedWithItsCause() {
    log.write(Acks.ACKS_ALL, 1);
    Map.of(
            "member_id", queue.request("", 1),
            "below 0", queue.request("a", -1),
            "no topic 'absent'", queue.request("a", 1).addTopics("absent"),
            "group id is empty", queue.request("a", 1).setGroup(""))
        .forEach(
            (cause, request) ->
                assertThatThrownBy(() -> cluster.call(ShareOperations.RECEIVE, request.build()))
                    .hasMessageContaining(cause));
    assertThat(queue.acknowledge(Acknowledgement.Type.UNSPECIFIED, receive(0)))
        .containsExactly(ErrorCode.INVALID_REQUEST);
  }

  private List<Delivery> receive(int maxBytes) {
    var request = queue.request("a", 10).setMaxBytes(maxBytes).setMaxWaitMs(1000);
    return cluster.call(ShareOperations.RECEIVE, request.build()).getDeliveriesList();
  }
}
