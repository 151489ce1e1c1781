package dev.quorumlog.broker.transport.kafka.share;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Lists;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.exchange.ShareSessions;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.v1.Refusal;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.ShareAcknowledgeRequestData;
import org.apache.kafka.common.message.ShareAcknowledgeResponseData;
import org.apache.kafka.common.message.ShareAcknowledgeResponseData.PartitionData;
import org.apache.kafka.common.message.ShareAcknowledgeResponseData.ShareAcknowledgeTopicResponse;

/** ShareAcknowledge. */
public final class ShareAcknowledging {
  private ShareAcknowledging() {}

  public static CompletableFuture<ShareAcknowledgeResponseData> acknowledge(
      Exchange exchange, ShareAcknowledgeRequestData request) {
    Refusal lack = SessionStep.checkRight(exchange, request.groupId());
    if (lack != null) {
      return completedFuture(refused(Codes.ofGroup(lack), lack.getMessage()));
    }
    int epoch = request.shareSessionEpoch();
    if (epoch == SessionStep.OPEN) {
      return completedFuture(
          refused(Codes.INVALID_SHARE_SESSION_EPOCH, "Only ShareFetch opens a session."));
    }
    var settlements = new Settlements(request.isRenewAck());
    for (var topic : request.topics()) {
      for (var partition : topic.partitions()) {
        settlements.add(
            topic.topicId(),
            partition.partitionIndex(),
            Lists.transform(
                partition.acknowledgementBatches(),
                it ->
                    new Settlements.Batch(
                        it.firstOffset(), it.lastOffset(), it.acknowledgeTypes())));
      }
    }
    SessionStep step = SessionStep.of(exchange, request.groupId(), request.memberId(), epoch);
    ShareSessions.Session session = step.session();
    if (session == null) {
      return completedFuture(refused(step.code(), step.message()));
    }
    var settle = settlements.addTo(session.newRequest()).setClose(epoch == SessionStep.CLOSE);
    return exchange
        .call(ShareOperations.FETCH, settle.build())
        .thenApply(outcome -> answer(settlements, outcome));
  }

  private static ShareAcknowledgeResponseData answer(
      Settlements settlements, Outcome<AcquireResponse> outcome) {
    if (SessionStep.isOfWholeRequest(outcome.refusal())) {
      return refused(Codes.of(outcome.refusal()), outcome.refusal().getMessage());
    }
    var answer =
        new ShareAcknowledgeResponseData().setAcquisitionLockTimeoutMs(outcome.value().getLockMs());
    settlements.forEachResult(
        outcome,
        (named, refusal) -> {
          ShareAcknowledgeTopicResponse topic = answer.responses().find(named.topicId());
          if (topic == null) {
            topic = new ShareAcknowledgeTopicResponse().setTopicId(named.topicId());
            answer.responses().add(topic);
          }
          var data =
              new PartitionData()
                  .setPartitionIndex(named.partition())
                  .setErrorCode(Codes.ofGroup(refusal))
                  .setErrorMessage(Codes.message(refusal));
          data.currentLeader().setLeaderId(-1).setLeaderEpoch(-1);
          topic.partitions().add(data);
        });
    return answer;
  }

  private static ShareAcknowledgeResponseData refused(short code, String message) {
    return new ShareAcknowledgeResponseData().setErrorCode(code).setErrorMessage(message);
  }
}
