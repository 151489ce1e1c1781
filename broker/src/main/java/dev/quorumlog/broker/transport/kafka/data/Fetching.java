package dev.quorumlog.broker.transport.kafka.data;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.service.quota.Meter;
import dev.quorumlog.broker.service.quota.Quotas.Flow;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView.Reachable;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.MemoryClaim;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import dev.quorumlog.broker.transport.kafka.wire.MirrorFetch;
import dev.quorumlog.broker.transport.kafka.wire.StoredBatches;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.AbortedTransaction;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.FetchResponseData.NodeEndpoint;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;

/** One Fetch request, with every partition of its session. */
public final class Fetching {
  private static final int FIRST_VERSION_WITH_IDS = 13;
  private static final int FIRST_VERSION_WITH_HINTS = 16;
  private static final int MAX_RACK_CHARS = 255;
  private static final int MAX_WAIT_MILLIS = 30_000;
  private static final int READ_COMMITTED = 1;

  /** A partition whose answer may depend on the leader epoch. */
  private record Doubt(PartitionRead read, int clientEpoch, PartitionData answer) {}

  private final Exchange exchange;
  private final FetchRequestData request;
  private ReadRequest query;

  private Fetching(Exchange exchange, FetchRequestData request) {
    this.exchange = exchange;
    this.request = request;
    query = query(request, exchange.version(), exchange.meter(Flow.FETCH));
  }

  public static CompletableFuture<FetchResponseData> fetch(
      Exchange exchange, FetchRequestData request) {
    return exchange.inFetchSession(request, whole -> new Fetching(exchange, whole).run());
  }

  private static ReadRequest query(FetchRequestData request, short version, Meter meter) {
    // To the node a limit of 0 means its default, and to Kafka it means the first batch alone.
    ReadRequest.Builder query =
        ReadRequest.newBuilder()
            .setMaxWaitMs(
                request.minBytes() <= 0
                    ? 0
                    : Math.max(0, Math.min(MAX_WAIT_MILLIS, request.maxWaitMs())))
            .setMinBytes(Math.max(0, request.minBytes()))
            .setMaxBytes(meter.fit(Math.max(1, request.maxBytes())));
    String rack = request.rackId().length() > MAX_RACK_CHARS ? "" : request.rackId();
    for (FetchTopic topic : request.topics()) {
      long topicId = version >= FIRST_VERSION_WITH_IDS ? TopicIds.fromUuid(topic.topicId()) : 0;
      for (FetchPartition partition : topic.partitions()) {
        query.addReads(
            PartitionRead.newBuilder()
                .setTopic(topic.topic())
                .setTopicId(topicId)
                .setPartition(partition.partition())
                .setIsolation(isolation(request.isolationLevel()))
                .setAsStored(true)
                .setWithAges(MirrorFetch.isAskedBy(request))
                .setOffset(partition.fetchOffset())
                .setRack(rack)
                .setMaxBytes(Math.max(1, partition.partitionMaxBytes())));
      }
    }
    return query.build();
  }

  static Isolation isolation(byte level) {
    return level == READ_COMMITTED ? Isolation.READ_COMMITTED : Isolation.READ_UNCOMMITTED;
  }

  private CompletableFuture<FetchResponseData> run() {
    if (query.getReadsCount() == 0) {
      return completedFuture(new FetchResponseData());
    }
    return exchange
        .call(LogOperations.FETCH_BATCHES, query)
        .thenCompose(this::withinReach)
        .thenCompose(this::withinBudget)
        .thenCompose(this::answer);
  }

  /** A follower that lacks this listener is out of the client's reach, so the leader serves. */
  private CompletableFuture<Outcome<ReadResponse>> withinReach(Outcome<ReadResponse> outcome) {
    List<ReadResult> results = outcome.value().getResultsList();
    if (request.rackId().isEmpty() || results.stream().noneMatch(ReadResult::hasPreferredReplica)) {
      return completedFuture(outcome);
    }
    return exchange
        .view(ClusterView.brokersOnly())
        .thenCompose(
            view -> {
              ReadRequest.Builder again = query.toBuilder();
              for (int index = 0; index < results.size(); index++) {
                ReadResult result = results.get(index);
                if (result.hasPreferredReplica() && !view.isLive(result.getPreferredReplica())) {
                  again.getReadsBuilder(index).clearRack();
                }
              }
              ReadRequest before = query;
              query = again.build();
              return query.equals(before)
                  ? completedFuture(outcome)
                  : exchange.call(LogOperations.FETCH_BATCHES, query);
            });
  }

  /**
   * A long poll cannot reserve what it might get, so it pays afterwards. If it cannot pay at once
   * it lets go of the batches, waits for a small share, and reads that much again: other fetches
   * wait in the same line, behind every reader that may turn out to have stalled.
   */
  private CompletableFuture<Outcome<ReadResponse>> withinBudget(Outcome<ReadResponse> outcome) {
    int size = sizeBytes(outcome.value());
    MemoryClaim memory = exchange.answerMemory();
    CompletableFuture<Boolean> granted = new CompletableFuture<>();
    if (size <= Limits.FREE_BYTES || memory.tryAcquire(size)) {
      return completedFuture(outcome);
    }
    int share = Math.max(firstBatchBytes(outcome.value()), Math.min(size, Limits.SHARE_BYTES));
    if (memory.acquire(share, () -> granted.complete(true))) {
      granted.complete(true);
    }
    return granted.thenCompose(
        ready ->
            exchange.call(
                LogOperations.FETCH_BATCHES,
                query.toBuilder().setMaxWaitMs(0).setMaxBytes(share).build()));
  }

  /** It comes whatever the limit. */
  private static int firstBatchBytes(ReadResponse response) {
    return response.getResultsList().stream()
        .flatMap(result -> result.getBatchesList().stream())
        .findFirst()
        .orElseThrow()
        .size();
  }

  private static int sizeBytes(ReadResponse response) {
    int size = 0;
    for (ReadResult result : response.getResultsList()) {
      for (int index = 0; index < result.getBatchesCount(); index++) {
        size += result.getBatches(index).size();
      }
    }
    return size;
  }

  private CompletableFuture<FetchResponseData> answer(Outcome<ReadResponse> outcome) {
    FetchResponseData answer =
        new FetchResponseData()
            .setThrottleTimeMs(exchange.charge(Flow.FETCH, sizeBytes(outcome.value())));
    List<Doubt> doubts = new ArrayList<>(0);
    int index = 0;
    for (FetchTopic topic : request.topics()) {
      FetchableTopicResponse topicAnswer =
          new FetchableTopicResponse().setTopic(topic.topic()).setTopicId(topic.topicId());
      answer.responses().add(topicAnswer);
      for (FetchPartition partition : topic.partitions()) {
        ReadResult result =
            outcome.isRefused()
                ? ReadResult.newBuilder().setRefusal(outcome.refusal()).build()
                : outcome.value().getResults(index);
        PartitionData data = partitionAnswer(partition, result);
        topicAnswer.partitions().add(data);
        if (data.errorCode() != Codes.NONE || isNewerThan(result, partition.currentLeaderEpoch())) {
          doubts.add(new Doubt(query.getReads(index), partition.currentLeaderEpoch(), data));
        }
        index++;
      }
    }
    return doubts.isEmpty() ? completedFuture(answer) : settle(doubts, answer);
  }

  private PartitionData partitionAnswer(FetchPartition partition, ReadResult result) {
    PartitionData data = new PartitionData().setPartitionIndex(partition.partition());
    Refusal refusal = result.getRefusal();
    if (Codes.isRefusal(refusal)) {
      if (refusal.hasLeader()) {
        hint(data, refusal.getLeader().getBrokerId(), refusal.getLeader().getLeaderEpoch());
      }
      return refuse(data, Codes.ofRead(refusal));
    }
    boolean committed = request.isolationLevel() == READ_COMMITTED;
    long readable = committed ? result.getStableOffset() : result.getEndOffset();
    MirrorFetch.addAges(data, result.getAgesMsList());
    return data.setHighWatermark(result.getEndOffset())
        .setLastStableOffset(result.getStableOffset())
        .setAbortedTransactions(committed ? aborted(result) : null)
        .setLogStartOffset(result.getStartOffset())
        .setPreferredReadReplica(result.hasPreferredReplica() ? result.getPreferredReplica() : -1)
        .setRecords(
            StoredBatches.of(
                MirrorFetch.isAskedBy(request)
                    ? result.getBatchesList()
                    : TrailingGap.bridge(
                        result.getBatchesList(),
                        partition.fetchOffset(),
                        readable,
                        exchange.version())));
  }

  private static List<AbortedTransaction> aborted(ReadResult result) {
    return result.getAbortedTransactionsList().stream()
        .map(
            one ->
                new AbortedTransaction()
                    .setProducerId(one.getProducerId())
                    .setFirstOffset(one.getFirstOffset()))
        .toList();
  }

  private static PartitionData refuse(PartitionData data, short code) {
    return data.setErrorCode(code)
        .setHighWatermark(-1)
        .setLastStableOffset(-1)
        .setLogStartOffset(-1)
        .setRecords(StoredBatches.NONE);
  }

  private void hint(PartitionData data, int leader, int epoch) {
    if (exchange.version() >= FIRST_VERSION_WITH_HINTS) {
      data.currentLeader().setLeaderId(leader).setLeaderEpoch(epoch);
    }
  }

  private static boolean isNewerThan(ReadResult result, int clientEpoch) {
    int count = result.getBatchesCount();
    return clientEpoch >= 0
        && count > 0
        && BatchHeader.of(result.getBatches(count - 1)).leaderEpoch() > clientEpoch;
  }

  /**
   * Fences a consumer before it reads a newer leader's records or resets its position. Records of
   * epochs that it knows are committed either way, so the common case needs no look-up.
   */
  private CompletableFuture<FetchResponseData> settle(
      List<Doubt> doubts, FetchResponseData answer) {
    boolean byId = exchange.version() >= FIRST_VERSION_WITH_IDS;
    MetadataRequest.Builder topics =
        byId
            ? MetadataRequest.newBuilder()
                .addAllTopicIds(
                    doubts.stream().map(doubt -> doubt.read().getTopicId()).distinct().toList())
            : ClusterView.named(doubts.stream().map(doubt -> doubt.read().getTopic()));
    return exchange
        .view(topics)
        .thenApply(
            view -> {
              for (Doubt doubt : doubts) {
                PartitionRead read = doubt.read();
                fence(
                    doubt,
                    byId
                        ? view.partition(read.getTopicId(), read.getPartition())
                        : view.partition(read.getTopic(), read.getPartition()));
              }
              if (doubts.stream()
                  .anyMatch(doubt -> doubt.answer().currentLeader().leaderId() >= 0)) {
                view.liveBrokers().forEach(broker -> answer.nodeEndpoints().add(endpoint(broker)));
              }
              return answer;
            });
  }

  private void fence(Doubt doubt, Optional<PartitionInfo> known) {
    ErrorCode verdict = ClusterView.checkEpoch(known, doubt.clientEpoch());
    short code = doubt.answer().errorCode();
    if (verdict != ErrorCode.NONE
        && (code == Codes.NONE || code == ErrorCode.OFFSET_OUT_OF_RANGE_VALUE)) {
      refuse(doubt.answer(), Codes.of(verdict));
      if (verdict == ErrorCode.FENCED_LEADER_EPOCH) {
        hint(doubt.answer(), known.orElseThrow().getLeader(), known.orElseThrow().getLeaderEpoch());
      }
    }
  }

  private static NodeEndpoint endpoint(Reachable broker) {
    return new NodeEndpoint()
        .setNodeId(broker.id())
        .setHost(broker.host())
        .setPort(broker.port())
        .setRack(broker.rack());
  }
}
