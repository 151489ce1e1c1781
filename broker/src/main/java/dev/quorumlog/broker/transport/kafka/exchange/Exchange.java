package dev.quorumlog.broker.transport.kafka.exchange;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Strings;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AclRules;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.quota.Meter;
import dev.quorumlog.broker.service.quota.Quotas.Flow;
import dev.quorumlog.broker.transport.kafka.wire.AnswerOutput;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.RequestInput;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteResult;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.concurrent.EventExecutor;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.jspecify.annotations.Nullable;

/**
 * One request, from its frame to its answer, and a translation's way to the node. Every future that
 * it gives out completes on the connection's event loop.
 */
public final class Exchange {
  private final Shared shared;
  private final Caller caller;
  private final long connectedAt;
  private final EventExecutor loop;
  private final Prefix prefix;
  private final MemoryClaim requestMemory;
  private final MemoryClaim answerMemory;
  private final ShareSessions shareSessions;
  private final boolean abandoned;
  private final Runnable onChange;
  private int correlationId;
  private String clientId = "";
  private String software = "";
  private boolean mustKeepAsking;
  private boolean letsProducesFollow;
  private boolean silent;
  private int restMillis;
  private @Nullable ApiMessage answer;
  private @Nullable Throwable failure;
  private boolean starting;

  public Exchange(
      Shared shared,
      Caller caller,
      long connectedAt,
      EventExecutor loop,
      Prefix prefix,
      MemoryClaim requestMemory,
      ShareSessions shareSessions,
      boolean abandoned,
      Runnable onChange) {
    this.shared = shared;
    this.caller = caller;
    this.connectedAt = connectedAt;
    this.loop = loop;
    this.prefix = prefix;
    this.requestMemory = requestMemory;
    this.shareSessions = shareSessions;
    this.abandoned = abandoned;
    answerMemory = new MemoryClaim(shared.api().answerMemory(), loop);
    this.onChange = onChange;
  }

  /** Reads the request and hands it to its translation. */
  public void start(ByteBuffer frame) {
    starting = true;
    try {
      dispatch(prefix.endpoint(), frame).whenComplete(this::finish);
    } catch (RuntimeException | OutOfMemoryError e) {
      finish(null, e);
    } finally {
      starting = false;
    }
  }

  private <Q extends ApiMessage> CompletableFuture<? extends ApiMessage> dispatch(
      Endpoint<Q> endpoint, ByteBuffer frame) {
    if (!endpoint.supports(version())) {
      // Only ApiVersions gets this far: it is how a newer client learns what to speak.
      correlationId = frame.getInt(4);
      return completedFuture(endpoint.unsupportedVersion());
    }
    Q request = endpoint.emptyRequest().get();
    try {
      RequestInput input = new RequestInput(frame);
      RequestHeaderData header =
          new RequestHeaderData(input, endpoint.requestHeaderVersion(version()));
      correlationId = header.correlationId();
      clientId = Strings.nullToEmpty(header.clientId());
      request.read(input, version());
    } catch (RuntimeException e) {
      String cause =
          e instanceof BufferUnderflowException ? "it ends early" : String.valueOf(e.getMessage());
      throw new BadRequestException(
          "its %s v%d request is malformed: %s"
              .formatted(endpoint.name(), version(), Refusals.quote(cause)));
    }
    return endpoint.translation().apply(this, request);
  }

  private void finish(@Nullable ApiMessage message, @Nullable Throwable thrown) {
    answer = message;
    failure = thrown == null ? null : Failures.causeOf(thrown);
    letsProducesFollow &= thrown == null;
    onChange.run();
  }

  public boolean isDone() {
    return answer != null || failure != null;
  }

  public ApiMessage answer() {
    return requireNonNull(answer);
  }

  public boolean hasFailed() {
    return failure != null;
  }

  /** The frame to send, which is empty where none is expected; or throws why there is none. */
  public List<ByteBuf> encodeAnswer(ByteBufAllocator allocator) {
    if (failure != null) {
      throw failure instanceof RuntimeException known ? known : new IllegalStateException(failure);
    }
    if (silent) {
      return List.of();
    }
    short version = prefix.endpoint().supports(version()) ? version() : 0;
    return AnswerOutput.encode(
        allocator,
        correlationId,
        prefix.endpoint().responseHeaderVersion(version),
        requireNonNull(answer),
        version);
  }

  /** Says that this request's writes have their place in the node's order. */
  public void letProducesFollow() {
    letsProducesFollow = true;
    if (!starting) {
      onChange.run();
    }
  }

  public boolean letsProducesFollow() {
    return letsProducesFollow;
  }

  public void sendNoAnswer() {
    silent = true;
  }

  public short version() {
    return prefix.version();
  }

  public int frameBytes() {
    return prefix.sizeBytes();
  }

  public String clientId() {
    return clientId;
  }

  /** The caller's rights, for an answer that reports them. */
  public Rights rights() {
    try {
      return shared.api().permit(caller).rights();
    } catch (RefusedException signedOut) {
      return Rights.NONE;
    }
  }

  /** When the connection was opened, in nanoseconds of the steady clock. */
  public long connectedAt() {
    return connectedAt;
  }

  /** Whether this client has shown that it finds no leader to ask. See {@link LastResort}. */
  public boolean hasKeptAsking(OffsetQuery query) {
    boolean has =
        shared.lastResort().hasKeptAsking(caller.host(), clientId, query, loop.ticker().nanoTime());
    mustKeepAsking |= !has;
    return has;
  }

  /** Whether {@link #hasKeptAsking} has said no in this request. */
  public boolean mustKeepAsking() {
    return mustKeepAsking;
  }

  /** The library that this request has named as its client's; empty if it has named none. */
  public String software() {
    return software;
  }

  public void setSoftware(String name) {
    software = name;
  }

  /** This client's place under its quota. */
  public Meter meter(Flow flow) {
    return shared.api().quotas().meter(flow, caller.principal().name(), clientId);
  }

  /** Counts bytes, and gives the answer's throttle time. No request is started for that long. */
  public int charge(Flow flow, long bytes) {
    restMillis = meter(flow).charge(bytes);
    return restMillis;
  }

  /** What {@link #charge} gave, once. */
  public int takeRestMillis() {
    int millis = restMillis;
    restMillis = 0;
    return millis;
  }

  public ShareSessions shareSessions() {
    return shareSessions;
  }

  public int nodeId() {
    return shared.nodeId();
  }

  public Executor loop() {
    return loop;
  }

  public Executor inflaters() {
    return shared.inflaters();
  }

  /** Lets go of the request's memory, and gives the claim that its answer is charged to. */
  public MemoryClaim answerMemory() {
    requestMemory.release();
    return answerMemory;
  }

  /** Whether the client had hung up before the request was started. */
  public boolean isAbandoned() {
    return abandoned;
  }

  public <Q extends Message, R extends Message> CompletableFuture<Outcome<R>> call(
      Operation<Q, R> operation, Q request) {
    return outcome(shared.api().call(caller, operation, request), operation.response());
  }

  public CompletableFuture<FetchResponseData> inFetchSession(
      FetchRequestData request,
      Function<FetchRequestData, CompletableFuture<FetchResponseData>> fetch) {
    return shared.fetchSessions().serve(caller, version(), request, fetch);
  }

  public CompletableFuture<Outcome<List<WriteResult>>> append(
      List<BatchWrite> writes, Acks acks, int timeoutMillis) {
    return outcome(shared.api().append(caller, writes, acks, timeoutMillis), List.of());
  }

  public CompletableFuture<Outcome<Broker>> findCoordinator(String group) {
    return findCoordinator(caller, group);
  }

  /** For a group that the node has listed to the caller, who may have no right on the group. */
  public CompletableFuture<Outcome<Broker>> findCoordinatorOfListed(String group) {
    return findCoordinator(Caller.NODE, group);
  }

  /** Why the caller may not do it, for a request that must say so first; null if it may. */
  public @Nullable Refusal check(AclRule.Operation right, AclRule.Resource resource, String name) {
    try {
      return shared.api().permit(caller).check(right, resource, name);
    } catch (RefusedException signedOut) {
      return refusalOf(signedOut);
    }
  }

  private CompletableFuture<Outcome<Broker>> findCoordinator(Caller asker, String group) {
    return outcome(
        shared.api().findCoordinator(asker, group).thenApply(this::reachable),
        Broker.getDefaultInstance());
  }

  /**
   * What this node knows of the cluster. It needs no other node, so only a stopping one refuses.
   */
  public CompletableFuture<ClusterView> view(MetadataRequest.Builder request) {
    return view(caller, request);
  }

  /**
   * The same with hidden topics too, for a request that a right on the cluster allows. An answer
   * about only the topics that the caller can see would pass for one about all.
   */
  public <R> CompletableFuture<R> withWholeView(
      AclRule.Operation right,
      MetadataRequest.Builder request,
      Function<ClusterView, CompletableFuture<R>> allowed,
      Function<Refusal, R> refused) {
    Refusal lack = check(right, AclRule.Resource.CLUSTER, AclRules.CLUSTER_NAME);
    return lack == null
        ? view(Caller.NODE, request).thenCompose(allowed)
        : completedFuture(refused.apply(lack));
  }

  private CompletableFuture<ClusterView> view(Caller viewer, MetadataRequest.Builder request) {
    return outcome(
            shared.api().call(viewer, LogOperations.METADATA, request.build()),
            LogOperations.METADATA.response())
        .thenApply(
            outcome -> {
              if (outcome.isRefused()) {
                throw new BadRequestException(
                    "metadata was refused: " + outcome.refusal().getMessage());
              }
              return new ClusterView(outcome.value(), shared);
            });
  }

  private Broker reachable(Broker coordinator) {
    Broker seen = shared.asSeen(coordinator);
    if (seen.getKafkaAddress().isEmpty()) {
      throw new RefusedException(
          Refusals.of(
              ErrorCode.COORDINATOR_NOT_AVAILABLE,
              "The coordinator, broker %s, has no %s listener."
                  .formatted(seen.getId(), shared.listener())));
    }
    return seen;
  }

  private <R> CompletableFuture<Outcome<R>> outcome(CompletableFuture<R> call, R empty) {
    return call.handleAsync(
        (value, thrown) ->
            thrown == null
                ? new Outcome<>(value, Refusal.getDefaultInstance())
                : new Outcome<>(empty, refusalOf(thrown)),
        loop);
  }

  /** No API has a code for a sign-in that has ceased to hold. The client must connect again. */
  private static Refusal refusalOf(Throwable thrown) {
    Refusal refusal = Failures.refusalOf(thrown);
    if (refusal.getCode() == ErrorCode.SASL_AUTHENTICATION_FAILED) {
      throw new BadRequestException("its user has been deleted or given a new password");
    }
    return refusal;
  }
}
