package dev.quorumlog.broker.service.guard;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Operation;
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
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** A node that answers as a test tells it to, and notes what got past the guard. */
public final class RecordingNode implements Guard.Unguarded {
  final List<Object> reached = new ArrayList<>();

  /** By default nothing is ever answered. */
  public Function<Object, CompletableFuture<?>> answers = request -> new CompletableFuture<>();

  @SuppressWarnings("unchecked")
  private <R> CompletableFuture<R> take(Object request) {
    reached.add(request);
    return (CompletableFuture<R>) answers.apply(request);
  }

  @Override
  public <Q extends Message, R extends Message> CompletableFuture<R> call(
      Caller caller, Operation<Q, R> operation, Q request) {
    return take(request);
  }

  @Override
  public CompletableFuture<List<WriteResult>> append(
      Caller caller, List<BatchWrite> writes, Acks acks, int timeoutMillis) {
    return take(writes);
  }

  @Override
  public CompletableFuture<Broker> findCoordinator(Caller caller, String group) {
    return take(group);
  }

  @Override
  public CompletableFuture<ProduceResponse> produce(Caller caller, ProduceRequest request) {
    return take("produce, or create");
  }

  @Override
  public CompletableFuture<ProduceResponse> produceToExisting(ProduceRequest request) {
    return take("produce");
  }

  @Override
  public CompletableFuture<FetchResponse> fetch(Caller caller, FetchRequest request) {
    return take(request);
  }

  @Override
  public CompletableFuture<ListOffsetsResponse> listOffsets(
      Caller caller, ListOffsetsRequest request) {
    return take(request);
  }

  @Override
  public Executor workers() {
    return Runnable::run;
  }

  @Override
  public MemoryBudget memory() {
    return new MemoryBudget(1);
  }

  @Override
  public MemoryBudget answerMemory() {
    return memory();
  }
}
