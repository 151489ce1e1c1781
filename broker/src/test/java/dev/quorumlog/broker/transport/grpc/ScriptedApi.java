package dev.quorumlog.broker.transport.grpc;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResponse;
import dev.quorumlog.v1.WriteResult;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/** An {@link Api} that records what it is asked, and answers as the test says. */
final class ScriptedApi implements Api {
  record Append(List<BatchWrite> writes, CompletableFuture<List<WriteResult>> answer) {
    /** Gives each batch its partition's number as its offset. */
    void accept() {
      answer.complete(
          writes.stream()
              .map(write -> WriteResult.newBuilder().setBaseOffset(write.partition()).build())
              .toList());
    }
  }

  final List<String> calls = new CopyOnWriteArrayList<>();
  final List<Append> appends = new CopyOnWriteArrayList<>();
  final MemoryBudget memory = new MemoryBudget(1 << 20);
  final MemoryBudget answerMemory = new MemoryBudget(1 << 20);
  volatile RuntimeException failure;
  volatile boolean holdsAppends;
  volatile Function<FetchRequest, CompletableFuture<FetchResponse>> onFetch =
      request -> answer("Fetch", FetchResponse.getDefaultInstance());

  @Override
  public <Q extends Message, R extends Message> CompletableFuture<R> call(
      Caller caller, Operation<Q, R> operation, Q request) {
    return answer(operation.name(), operation.response());
  }

  @Override
  public CompletableFuture<List<WriteResult>> append(
      Caller caller, List<BatchWrite> writes, Acks acks, int timeoutMillis) {
    Append append = new Append(writes, new CompletableFuture<>());
    appends.add(append);
    if (failure != null) {
      append.answer().completeExceptionally(failure);
    } else if (!holdsAppends) {
      append.accept();
    }
    return append.answer();
  }

  @Override
  public CompletableFuture<Broker> findCoordinator(Caller caller, String group) {
    return answer("FindCoordinator", Broker.getDefaultInstance());
  }

  @Override
  public CompletableFuture<ProduceResponse> produce(Caller caller, ProduceRequest request) {
    return answer("Produce", ProduceResponse.getDefaultInstance());
  }

  @Override
  public CompletableFuture<FetchResponse> fetch(Caller caller, FetchRequest request) {
    return onFetch.apply(request);
  }

  @Override
  public CompletableFuture<ListOffsetsResponse> listOffsets(
      Caller caller, ListOffsetsRequest request) {
    return answer("ListOffsets", ListOffsetsResponse.getDefaultInstance());
  }

  @Override
  public MemoryBudget memory() {
    return memory;
  }

  @Override
  public MemoryBudget answerMemory() {
    return answerMemory;
  }

  private <R> CompletableFuture<R> answer(String call, R response) {
    calls.add(call);
    return failure == null
        ? CompletableFuture.completedFuture(response)
        : CompletableFuture.failedFuture(failure);
  }
}
