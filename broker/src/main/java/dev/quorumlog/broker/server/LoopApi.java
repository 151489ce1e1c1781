package dev.quorumlog.broker.server;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.Clock;
import dev.quorumlog.broker.core.node.Node;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.broker.service.doctor.Doctor;
import dev.quorumlog.broker.service.doctor.Probes;
import dev.quorumlog.broker.service.guard.Guard;
import dev.quorumlog.broker.service.metrics.Histogram;
import dev.quorumlog.broker.service.metrics.Timings;
import dev.quorumlog.broker.service.proxy.Brokers;
import dev.quorumlog.broker.service.proxy.OffsetLookup;
import dev.quorumlog.broker.service.proxy.ProxiedRead;
import dev.quorumlog.broker.service.proxy.ProxiedWrite;
import dev.quorumlog.broker.service.proxy.Routes;
import dev.quorumlog.broker.service.quota.Quotas;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.DoctorRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResponse;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteResult;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/** The listeners' view of a node that runs on its own loop. */
final class LoopApi implements Guard.Unguarded, Brokers {
  /** How long a plain call waits for a leader. */
  private static final int PATIENCE_MILLIS = 10_000;

  private final int nodeId;
  private final NodeLoop<Node> loop;
  private final MemoryBudget memory;
  private final MemoryBudget answerMemory;
  private final Routes routes;
  private final Doctor doctor;
  private final Timings timings;
  private final Executor workers;
  private final Quotas quotas = new Quotas(System::nanoTime);
  private final AtomicInteger unansweredWrites = new AtomicInteger();
  private volatile boolean refusesWrites;

  LoopApi(
      int nodeId,
      NodeLoop<Node> loop,
      MemoryBudget memory,
      Clock clock,
      ScheduledExecutorService workers,
      Probes probes,
      Timings timings) {
    this.timings = timings;
    this.workers = workers;
    doctor = new Doctor(this, probes, workers);
    this.nodeId = nodeId;
    this.loop = loop;
    this.memory = memory;
    answerMemory = new MemoryBudget(memory.limitBytes());
    routes = new Routes(this, clock, workers, PATIENCE_MILLIS);
  }

  @Override
  @SuppressWarnings("unchecked") // A request's class decides its operation's types.
  public <Q extends Message, R extends Message> CompletableFuture<R> call(
      Caller caller, Operation<Q, R> operation, Q request) {
    if (request instanceof DoctorRequest asked) {
      return (CompletableFuture<R>) doctor.examine(asked);
    }
    if (request instanceof ReceiveRequest receive) {
      return call(operation, (Q) receive.toBuilder().setClientHost(caller.host()).build());
    }
    if (request instanceof JoinGroupRequest join) {
      return call(operation, (Q) join.toBuilder().setClientHost(caller.host()).build());
    }
    return operation.equals(GroupOperations.COMMIT_OFFSETS)
        ? counted(timings.commit(), () -> call(operation, request))
        : call(operation, request);
  }

  @Override
  public <Q extends Message, R extends Message> CompletableFuture<R> call(
      Operation<Q, R> operation, Q request) {
    return submit((node, reply) -> node.call(operation, request, reply));
  }

  @Override
  public <Q extends Message, R extends Message> CompletableFuture<R> callNode(
      int target, Operation<Q, R> operation, Q request, long timeoutMillis) {
    return target == nodeId
        ? call(operation, request)
        : submit((node, reply) -> node.callNode(target, operation, request, timeoutMillis, reply));
  }

  @Override
  public CompletableFuture<List<WriteResult>> append(
      Caller caller, List<BatchWrite> writes, Acks acks, int timeoutMillis) {
    return counted(
        timings.produce(),
        () -> submit((node, reply) -> node.append(writes, acks, timeoutMillis, reply::done)));
  }

  @Override
  public CompletableFuture<Broker> findCoordinator(Caller caller, String group) {
    return submit((node, reply) -> node.findCoordinator(group, reply));
  }

  @Override
  public CompletableFuture<ProduceResponse> produce(Caller caller, ProduceRequest request) {
    return write(request, true);
  }

  @Override
  public CompletableFuture<ProduceResponse> produceToExisting(ProduceRequest request) {
    return write(request, false);
  }

  private CompletableFuture<ProduceResponse> write(ProduceRequest request, boolean mayCreateTopic) {
    if (refusesWrites) {
      return CompletableFuture.failedFuture(new RefusedException(stopping()));
    }
    return counted(
        timings.produce(), () -> ProxiedWrite.start(routes, memory, request, mayCreateTopic));
  }

  @Override
  public CompletableFuture<FetchResponse> fetch(Caller caller, FetchRequest request) {
    return ProxiedRead.start(routes, request);
  }

  @Override
  public CompletableFuture<ListOffsetsResponse> listOffsets(
      Caller caller, ListOffsetsRequest request) {
    return OffsetLookup.start(routes, request);
  }

  @Override
  public Executor workers() {
    return workers;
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

  /** Takes no more writes to pass on, since this node may be gone before their answers come. */
  void stopForwarding() {
    refusesWrites = true;
  }

  /** Whether to exit now would leave a client unsure of a write. */
  boolean hasUnansweredWrites() {
    return unansweredWrites.get() > 0;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The caller gets the outcome from `write`.
  private <T> CompletableFuture<T> counted(
      Histogram latency, Supplier<CompletableFuture<T>> start) {
    long startNanos = System.nanoTime();
    CompletableFuture<T> write = start.get();
    unansweredWrites.incrementAndGet();
    write.whenComplete(
        (result, failure) -> {
          unansweredWrites.decrementAndGet();
          latency.record(System.nanoTime() - startNanos);
        });
    return write;
  }

  private <R> CompletableFuture<R> submit(BiConsumer<Node, Reply<R>> call) {
    Pending<R> pending = new Pending<>();
    if (!loop.call(node -> pending.runOrRefuse(() -> call.accept(node, pending)))) {
      pending.refuse(loop.isHalted() ? stopping() : overloaded());
    }
    return pending;
  }

  private Refusal stopping() {
    return Refusals.of(
        ErrorCode.BROKER_NOT_AVAILABLE, "Broker " + nodeId + " is stopping. Ask another.");
  }

  private Refusal overloaded() {
    return Refusals.of(
        ErrorCode.THROTTLING_QUOTA_EXCEEDED,
        "Broker %d has %d calls waiting. Try again.".formatted(nodeId, NodeLoop.MAX_CALLS));
  }

  private static final class Pending<R> extends CompletableFuture<R> implements Reply<R> {
    @Override
    public void done(R result) {
      complete(result);
    }

    @Override
    public void refuse(Refusal refusal) {
      completeExceptionally(new RefusedException(refusal));
    }
  }
}
