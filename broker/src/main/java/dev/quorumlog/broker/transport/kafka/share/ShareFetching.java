package dev.quorumlog.broker.transport.kafka.share;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.primitives.Shorts;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.service.quota.Quotas.Flow;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.exchange.ShareSessions;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import dev.quorumlog.broker.transport.kafka.wire.StoredBatches;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Acquired;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OffsetRun;
import dev.quorumlog.v1.Refusal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ShareFetchRequestData;
import org.apache.kafka.common.message.ShareFetchResponseData;
import org.apache.kafka.common.message.ShareFetchResponseData.AcquiredRecords;
import org.apache.kafka.common.message.ShareFetchResponseData.NodeEndpoint;
import org.apache.kafka.common.message.ShareFetchResponseData.PartitionData;
import org.apache.kafka.common.message.ShareFetchResponseData.ShareFetchableTopicResponse;

/** One ShareFetch request. */
public final class ShareFetching {
  private static final byte BATCH_OPTIMIZED = 0;
  private static final byte RECORD_LIMIT = 1;

  /** A client asks again at once, whatever it was told. */
  private static final int PAUSE_MILLIS = 50;

  private final Exchange exchange;
  private final ShareFetchRequestData request;
  private final Settlements settlements;
  private final ShareFetchResponseData answer = new ShareFetchResponseData();
  private final Map<Settlements.Named, PartitionData> parts = new HashMap<>();

  private ShareFetching(Exchange exchange, ShareFetchRequestData request) {
    this.exchange = exchange;
    this.request = request;
    settlements = new Settlements(request.isRenewAck());
    for (var topic : request.topics()) {
      for (var partition : topic.partitions()) {
        if (!partition.acknowledgementBatches().isEmpty()) {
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
    }
  }

  public static CompletableFuture<ShareFetchResponseData> fetch(
      Exchange exchange, ShareFetchRequestData request) {
    return new ShareFetching(exchange, request).run();
  }

  private CompletableFuture<ShareFetchResponseData> run() {
    Refusal lack = SessionStep.checkRight(exchange, request.groupId());
    if (lack != null) {
      return refuse(Codes.ofGroup(lack), lack.getMessage());
    }
    int epoch = request.shareSessionEpoch();
    if (epoch == SessionStep.OPEN && !settlements.isEmpty()) {
      return refuse(
          Codes.of(ErrorCode.INVALID_REQUEST), "A new session has nothing to acknowledge.");
    }
    if (request.shareAcquireMode() != BATCH_OPTIMIZED
        && request.shareAcquireMode() != RECORD_LIMIT) {
      return refuse(Codes.of(ErrorCode.INVALID_REQUEST), "The acquire mode is unknown.");
    }
    SessionStep step = SessionStep.of(exchange, request.groupId(), request.memberId(), epoch);
    ShareSessions.Session session = step.session();
    if (session == null) {
      return refuse(step.code(), step.message());
    }
    follow(session.partitions);
    var acquire = settlements.addTo(session.newRequest()).setClose(epoch == SessionStep.CLOSE);
    if (!acquire.getClose() && !request.isRenewAck() && request.maxRecords() > 0) {
      acquire
          .addAllWanted(session.partitions)
          .setMaxRecords(request.maxRecords())
          .setMaxBytes(exchange.meter(Flow.FETCH).fit(Math.max(1, request.maxBytes())))
          .setMaxWaitMs(Math.max(0, request.maxWaitMs()))
          .setWholeBatches(request.shareAcquireMode() == BATCH_OPTIMIZED);
    }
    // Locked records cannot be dropped and read again as a Fetch's are, so it queues for memory
    // before it takes any, and pays for them afterwards.
    var admitted = new CompletableFuture<Boolean>();
    if (acquire.getMaxRecords() == 0
        || exchange.answerMemory().acquire(1, () -> admitted.complete(true))) {
      admitted.complete(true);
    }
    return admitted
        .thenRun(exchange.answerMemory()::release)
        .thenCompose(ready -> exchange.call(ShareOperations.FETCH, acquire.build()))
        .thenCompose(this::answer);
  }

  private void follow(Set<AcquireRequest.Wanted> partitions) {
    for (var topic : request.topics()) {
      topic
          .partitions()
          .forEach(it -> partitions.add(wanted(topic.topicId(), it.partitionIndex())));
    }
    for (var topic : request.forgottenTopicsData()) {
      topic.partitions().forEach(index -> partitions.remove(wanted(topic.topicId(), index)));
    }
    if (partitions.size() > Limits.CALLS) {
      throw new BadRequestException(
          "its share session has more than " + Limits.CALLS + " partitions");
    }
  }

  private static AcquireRequest.Wanted wanted(Uuid topicId, int partition) {
    return AcquireRequest.Wanted.newBuilder()
        .setTopicId(TopicIds.fromUuid(topicId))
        .setPartition(partition)
        .build();
  }

  private CompletableFuture<ShareFetchResponseData> answer(Outcome<AcquireResponse> outcome) {
    if (SessionStep.isOfWholeRequest(outcome.refusal())) {
      return refuse(Codes.of(outcome.refusal()), outcome.refusal().getMessage());
    }
    answer.setAcquisitionLockTimeoutMs(outcome.value().getLockMs());
    settlements.forEachResult(
        outcome,
        (named, refusal) ->
            part(named)
                .setAcknowledgeErrorCode(Codes.ofGroup(refusal))
                .setAcknowledgeErrorMessage(Codes.message(refusal)));
    List<Acquired> all = outcome.value().getAcquiredList();
    all.forEach(this::add);
    long bytes = parts.values().stream().mapToLong(part -> part.records().sizeInBytes()).sum();
    answer.setThrottleTimeMs(exchange.charge(Flow.FETCH, bytes));
    exchange.answerMemory().resize(bytes <= Limits.FREE_BYTES ? 0 : bytes);
    if (all.stream().anyMatch(each -> each.getRefusal().hasLeader())) {
      return exchange.view(ClusterView.brokersOnly()).thenApply(this::withBrokers);
    }
    return bytes == 0 && (outcome.isRefused() || all.stream().anyMatch(Acquired::hasRefusal))
        ? CompletableFuture.supplyAsync(
            () -> answer,
            CompletableFuture.delayedExecutor(PAUSE_MILLIS, TimeUnit.MILLISECONDS, exchange.loop()))
        : completedFuture(answer);
  }

  private void add(Acquired acquired) {
    Refusal refusal = acquired.getRefusal();
    PartitionData data =
        part(new Settlements.Named(TopicIds.toUuid(acquired.getTopicId()), acquired.getPartition()))
            .setErrorCode(
                // A client fails on a code that it does not expect here.
                refusal.getCode() == ErrorCode.GROUP_MAX_SIZE_REACHED
                    ? Codes.of(ErrorCode.UNKNOWN_SERVER_ERROR)
                    : Codes.ofRead(refusal))
            .setErrorMessage(Codes.message(refusal))
            .setRecords(StoredBatches.of(acquired.getBatchesList()));
    if (refusal.hasLeader()) {
      data.currentLeader()
          .setLeaderId(refusal.getLeader().getBrokerId())
          .setLeaderEpoch(refusal.getLeader().getLeaderEpoch());
    }
    for (OffsetRun run : acquired.getRunsList()) {
      AcquiredRecords before = Iterables.getLast(data.acquiredRecords(), null);
      if (before != null
          && before.lastOffset() + 1 == run.getFirstOffset()
          && before.deliveryCount() == run.getDeliveryCount()) {
        before.setLastOffset(run.getLastOffset());
      } else {
        data.acquiredRecords()
            .add(
                new AcquiredRecords()
                    .setFirstOffset(run.getFirstOffset())
                    .setLastOffset(run.getLastOffset())
                    .setDeliveryCount(Shorts.saturatedCast(run.getDeliveryCount())));
      }
    }
  }

  private PartitionData part(Settlements.Named named) {
    return parts.computeIfAbsent(
        named,
        absent -> {
          ShareFetchableTopicResponse topic = answer.responses().find(named.topicId());
          if (topic == null) {
            topic = new ShareFetchableTopicResponse().setTopicId(named.topicId());
            answer.responses().add(topic);
          }
          var data =
              new PartitionData()
                  .setPartitionIndex(named.partition())
                  .setRecords(StoredBatches.NONE);
          data.currentLeader().setLeaderId(-1).setLeaderEpoch(-1);
          topic.partitions().add(data);
          return data;
        });
  }

  private ShareFetchResponseData withBrokers(ClusterView view) {
    for (ClusterView.Reachable broker : view.liveBrokers()) {
      answer
          .nodeEndpoints()
          .add(
              new NodeEndpoint()
                  .setNodeId(broker.id())
                  .setHost(broker.host())
                  .setPort(broker.port())
                  .setRack(broker.rack()));
    }
    return answer;
  }

  private CompletableFuture<ShareFetchResponseData> refuse(short code, String message) {
    return completedFuture(answer.setErrorCode(code).setErrorMessage(message));
  }
}
