package dev.quorumlog.broker.service.proxy;

import static java.util.Objects.requireNonNull;

import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.broker.service.proxy.Packing.Packed;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResponse;
import dev.quorumlog.v1.ProduceResult;
import dev.quorumlog.v1.RecordError;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/**
 * One request of plain records, written in rounds. A round carries one batch of each partition, so
 * that a retry can never reorder them. A batch is retried only when it was certainly not written.
 */
public final class ProxiedWrite {
  private static final int WRITE_TIMEOUT_MILLIS = 15_000;
  private static final int FORWARD_MARGIN_MILLIS = 2000;

  /** What one broker is sent in a round, unless a single batch is larger. */
  private static final int ROUND_BYTES = 4 << 20;

  private record Outcome(Packed batch, WriteResult result) {}

  private final Routes routes;
  private final String topicName;
  private final String transactionalId;
  private final Acks acks;
  private final Patience patience;
  private final SortedMap<Integer, Deque<Packed>> unsent;
  private final ProduceResult[] results;

  private ProxiedWrite(Routes routes, ProduceRequest request, TopicInfo topic) {
    this.routes = routes;
    topicName = request.getTopic();
    transactionalId = request.getTransaction().getTransactionalId();
    // With no answer to wait for, nothing could be retried, nor its memory known to be free.
    acks = request.getAcks() == Acks.ACKS_NONE ? Acks.ACKS_LEADER : request.getAcks();
    patience = new Patience(routes, 0);
    unsent = Packing.pack(request, topic, routes.clock().wallMillis());
    results = new ProduceResult[request.getRecordsCount()];
    unsent.values().forEach(queue -> queue.forEach(batch -> settle(batch, unanswered(batch))));
  }

  /** Writes the request; it fails as a whole only if no record was acknowledged. */
  public static CompletableFuture<ProduceResponse> start(
      Routes routes, MemoryBudget memory, ProduceRequest request, boolean mayCreateTopic) {
    try {
      Packing.check(request);
    } catch (RefusedException e) {
      return CompletableFuture.failedFuture(e);
    }
    return routes
        .retrying(() -> routes.topic(request.getTopic(), mayCreateTopic), 0)
        .thenCompose(
            topic -> {
              ProxiedWrite write = new ProxiedWrite(routes, request, topic);
              return request.getAcks() == Acks.ACKS_NONE
                  ? write.withoutWaiting(topic, memory, request.getSerializedSize())
                  : write.round(topic);
            });
  }

  /** Answers at once if the budget can hold the records meanwhile, and else when they are done. */
  private CompletableFuture<ProduceResponse> withoutWaiting(
      TopicInfo topic, MemoryBudget memory, int sizeBytes) {
    ProduceResponse answer = response();
    long heldBytes = sizeBytes + 1024L;
    boolean held = memory.tryAcquire(heldBytes);
    CompletableFuture<ProduceResponse> written =
        round(topic)
            .handle(
                (response, failure) -> {
                  if (held) {
                    memory.release(heldBytes);
                  }
                  return answer;
                });
    return held ? CompletableFuture.completedFuture(answer) : written;
  }

  private CompletableFuture<ProduceResponse> round(TopicInfo topic) {
    List<CompletableFuture<List<Outcome>>> calls = new ArrayList<>();
    Map<Integer, List<Packed>> byBroker = new TreeMap<>();
    Map<Integer, Long> bytesByBroker = new TreeMap<>();
    for (Deque<Packed> queue : unsent.values()) {
      Packed batch = queue.getFirst();
      try {
        int broker = Routes.serverOf(topic, batch.partition());
        long bytes = bytesByBroker.merge(broker, (long) batch.bytes().size(), Long::sum);
        if (bytes <= ROUND_BYTES || !byBroker.containsKey(broker)) {
          byBroker.computeIfAbsent(broker, unseen -> new ArrayList<>()).add(batch);
        }
      } catch (RefusedException e) {
        calls.add(CompletableFuture.completedFuture(refused(List.of(batch), e.refusal())));
      }
    }
    byBroker.forEach((broker, batches) -> calls.add(send(broker, batches)));
    return CompletableFuture.allOf(calls.toArray(CompletableFuture<?>[]::new))
        .thenComposeAsync(
            all -> afterRound(topic, calls.stream().flatMap(call -> call.join().stream()).toList()),
            routes.workers());
  }

  private CompletableFuture<List<Outcome>> send(int broker, List<Packed> batches) {
    var request = WriteRequest.newBuilder().setAcks(acks).setTimeoutMs(WRITE_TIMEOUT_MILLIS);
    if (!transactionalId.isEmpty()) {
      request.setTransactionalId(transactionalId);
    }
    for (Packed batch : batches) {
      request.addWrites(
          PartitionWrite.newBuilder()
              .setTopic(topicName)
              .setPartition(batch.partition())
              .setBatch(batch.bytes()));
    }
    return routes
        .brokers()
        .callNode(
            broker,
            LogOperations.WRITE,
            request.build(),
            WRITE_TIMEOUT_MILLIS + FORWARD_MARGIN_MILLIS)
        .handle(
            (response, failure) -> {
              if (failure != null) {
                return refused(batches, Failures.refusalOf(failure));
              }
              List<Outcome> outcomes = new ArrayList<>(batches.size());
              for (int i = 0; i < batches.size(); i++) {
                outcomes.add(new Outcome(batches.get(i), response.getResults(i)));
              }
              return outcomes;
            });
  }

  private CompletableFuture<ProduceResponse> afterRound(TopicInfo topic, List<Outcome> outcomes) {
    boolean retry = false;
    for (Outcome outcome : outcomes) {
      retry |= !settle(outcome);
    }
    if (unsent.isEmpty()) {
      return CompletableFuture.completedFuture(finish());
    }
    if (!retry) {
      patience.renew();
      return round(topic);
    }
    return patience
        .pause()
        .thenCompose(due -> routes.topic(topicName, false))
        .exceptionally(failure -> topic)
        .thenCompose(this::round);
  }

  /** Returns false if the batch is to be tried again. */
  private boolean settle(Outcome outcome) {
    Packed batch = outcome.batch();
    Refusal refusal =
        outcome.result().hasRefusal() ? Routes.fromServer(outcome.result().getRefusal()) : null;
    if (refusal != null && patience.allowsWriteAfter(refusal)) {
      return false;
    }
    Deque<Packed> queue = requireNonNull(unsent.get(batch.partition()));
    queue.removeFirst();
    if (refusal == null) {
      long offset = outcome.result().getBaseOffset();
      for (int index : batch.records()) {
        results[index] = unanswered(batch).setOffset(offset++).build();
      }
    } else {
      settle(batch, unanswered(batch).setRefusal(refusal));
      for (RecordError error : outcome.result().getRecordErrorsList()) {
        String message = refusal.getMessage() + " This record is at fault.";
        results[batch.records().get(error.getIndex())] =
            unanswered(batch).setRefusal(refusal.toBuilder().setMessage(message)).build();
      }
      if (!blamesBatch(refusal)) {
        Refusal notTried = refusal.toBuilder().clearMayHaveBeenWritten().build();
        queue.forEach(later -> settle(later, unanswered(later).setRefusal(notTried)));
        queue.clear();
      }
    }
    if (queue.isEmpty()) {
      unsent.remove(batch.partition());
    }
    return true;
  }

  /** Whether the fault is in the batch, so that the partition's later ones may still succeed. */
  private static boolean blamesBatch(Refusal refusal) {
    return switch (refusal.getCode()) {
      case MESSAGE_TOO_LARGE, INVALID_RECORD, INVALID_TIMESTAMP -> true;
      default -> false;
    };
  }

  private void settle(Packed batch, ProduceResult.Builder result) {
    ProduceResult shared = result.build();
    batch.records().forEach(index -> results[index] = shared);
  }

  /** In a transaction one refusal fails the call, so that no caller overlooks it and commits. */
  private ProduceResponse finish() {
    List<Refusal> refusals =
        Arrays.stream(results)
            .filter(ProduceResult::hasRefusal)
            .map(ProduceResult::getRefusal)
            .toList();
    if (refusals.size() == results.length) {
      throw new RefusedException(
          refusals.stream()
              .filter(Refusal::getMayHaveBeenWritten)
              .findFirst()
              .orElse(refusals.get(0)));
    }
    if (!refusals.isEmpty() && !transactionalId.isEmpty()) {
      Refusal first = refusals.get(0);
      throw new RefusedException(
          first.toBuilder()
              .setMessage(
                  first.getMessage() + " Other records were written: abort the transaction.")
              .setMayHaveBeenWritten(true)
              .build());
    }
    return response();
  }

  private ProduceResponse response() {
    return ProduceResponse.newBuilder().addAllResults(Arrays.asList(results)).build();
  }

  private static ProduceResult.Builder unanswered(Packed batch) {
    return ProduceResult.newBuilder().setPartition(batch.partition()).setOffset(-1);
  }

  private static List<Outcome> refused(List<Packed> batches, Refusal refusal) {
    WriteResult result = WriteResult.newBuilder().setRefusal(refusal).build();
    return batches.stream().map(batch -> new Outcome(batch, result)).toList();
  }
}
