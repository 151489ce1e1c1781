package dev.quorumlog.broker.transport.kafka;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.broker.service.quota.Quotas;
import dev.quorumlog.broker.transport.kafka.exchange.Shared;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResponse;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A node that notes each call and leaves the answer to the test. */
final class FakeApi implements Api {
  record Call(Operation<?, ?> operation, Message request, CompletableFuture<Message> answer) {}

  record Append(List<BatchWrite> writes, CompletableFuture<List<WriteResult>> answer) {
    void succeed(long baseOffset) {
      answer.complete(
          Collections.nCopies(
              writes.size(), WriteResult.newBuilder().setBaseOffset(baseOffset).build()));
    }
  }

  final Deque<Call> calls = new ArrayDeque<>();
  final List<Append> appends = new ArrayList<>();
  final Quotas quotas = new Quotas(() -> 0);
  final Shared shared;
  private final MemoryBudget memory;
  private final MemoryBudget answerMemory;

  FakeApi() {
    this(128 << 20);
  }

  FakeApi(long memoryBytes) {
    memory = new MemoryBudget(memoryBytes);
    answerMemory = new MemoryBudget(memoryBytes);
    shared = new Shared(this, 1, Runnable::run);
  }

  /** Answers the oldest call, and returns its request. */
  @SuppressWarnings("unchecked") // The operation was just checked.
  <Q extends Message, R extends Message> Q answer(Operation<Q, R> operation, R response) {
    Call call = calls.remove();
    assertThat(call.operation()).isEqualTo(operation);
    call.answer().complete(response);
    return (Q) call.request();
  }

  @Override
  @SuppressWarnings("unchecked") // `answer` completes it with the operation's own type.
  public <Q extends Message, R extends Message> CompletableFuture<R> call(
      Caller caller, Operation<Q, R> operation, Q request) {
    calls.add(new Call(operation, request, new CompletableFuture<>()));
    return (CompletableFuture<R>) calls.getLast().answer();
  }

  @Override
  public CompletableFuture<List<WriteResult>> append(
      Caller caller, List<BatchWrite> writes, Acks acks, int timeoutMillis) {
    Append append = new Append(writes, new CompletableFuture<>());
    appends.add(append);
    return append.answer();
  }

  /** A group's coordinator is the broker whose id is the length of its name. */
  @Override
  public CompletableFuture<Broker> findCoordinator(Caller caller, String group) {
    return completedFuture(
        Broker.newBuilder().setId(group.length()).setKafkaAddress("127.0.0.1:1").build());
  }

  @Override
  public CompletableFuture<ProduceResponse> produce(Caller caller, ProduceRequest request) {
    throw new AssertionError("The Kafka listener never sends plain records.");
  }

  @Override
  public CompletableFuture<FetchResponse> fetch(Caller caller, FetchRequest request) {
    throw new AssertionError("The Kafka listener never reads plain records.");
  }

  @Override
  public CompletableFuture<ListOffsetsResponse> listOffsets(
      Caller caller, ListOffsetsRequest request) {
    throw new AssertionError("The Kafka listener asks only its own node.");
  }

  @Override
  public Quotas quotas() {
    return quotas;
  }

  @Override
  public MemoryBudget memory() {
    return memory;
  }

  @Override
  public MemoryBudget answerMemory() {
    return answerMemory;
  }
}
