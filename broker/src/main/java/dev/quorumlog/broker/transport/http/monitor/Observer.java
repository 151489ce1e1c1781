package dev.quorumlog.broker.transport.http.monitor;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Permit;
import dev.quorumlog.broker.contract.call.TransactionLogOperations;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.doctor.Doctor;
import dev.quorumlog.broker.service.quota.Quotas;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.internal.NodeCounts;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.DescribeProducersResponse;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.DescribeReplicasResponse;
import dev.quorumlog.v1.DoctorResponse;
import dev.quorumlog.v1.MetadataResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What the metrics and the console ask the node. Viewers share answers, so the node's work does not
 * grow with their number. Only the listener's worker may call it.
 */
public final class Observer {

  private static final Duration FRESH = Duration.ofSeconds(1);
  private static final Duration FRESH_IF_COSTLY = Duration.ofSeconds(3);

  /** Lag is slow to find during an outage, just when the rest must not wait. */
  private static final int LAG_WAIT_MILLIS = 2000;

  private final Shared<ClusterStatusResponse> status;
  private final Shared<MetadataResponse> metadata;
  private final Shared<DoctorResponse> findings;

  /** For those who have not signed in, since counting walks every partition. */
  final Shared<NodeCounts> recentCounts;

  private final Shared<GroupLags> lags;
  private final Api api;

  public Observer(Api api, Executor worker) {
    this.api = api;
    recentCounts = new Shared<>(FRESH, this::counts);
    status = new Shared<>(FRESH, () -> ask(AdminOperations.CLUSTER_STATUS));
    // The status waits until a starting node has heard from the leaders.
    metadata = new Shared<>(FRESH, () -> status.get().thenCompose(known -> allTopics()));
    findings = new Shared<>(FRESH_IF_COSTLY, () -> ask(AdminOperations.DOCTOR));
    lags =
        new Shared<>(
            last -> last == null ? FRESH_IF_COSTLY : last.keepsFor(),
            () -> new LagSurvey(api, worker).run(metadata.get()));
  }

  /** The shared answers are about the whole cluster, so each viewer needs the right to see it. */
  public void admit(Request viewer) {
    Permit.throwIfAny(api.permit(viewer.caller()).checkCluster(AclRule.Operation.DESCRIBE));
  }

  public CompletableFuture<ClusterStatusResponse> status() {
    return status.get();
  }

  /** Of every topic. */
  public CompletableFuture<MetadataResponse> metadata() {
    return metadata.get();
  }

  public CompletableFuture<DoctorResponse> findings() {
    return findings.get();
  }

  /** If a new survey is slow, this gives the last one, marked as incomplete. */
  public CompletableFuture<GroupLags> lags() {
    CompletableFuture<GroupLags> survey = lags.get();
    GroupLags last = lags.last;
    GroupLags fallback =
        last == null
            ? new GroupLags(List.of(), List.of(), Map.of(), 0, 0, false)
            : new GroupLags(last.lags(), List.of(), Map.of(), 0, last.timeMs(), false);
    return survey
        .exceptionally(failure -> fallback)
        .completeOnTimeout(fallback, LAG_WAIT_MILLIS, TimeUnit.MILLISECONDS);
  }

  Quotas quotas() {
    return api.quotas();
  }

  CompletableFuture<NodeCounts> counts() {
    return ask(AdminOperations.COUNTS);
  }

  /** Empty while this node cannot say. */
  CompletableFuture<Optional<DescribeProducersResponse>> openTransactions() {
    return api.call(
            Caller.NODE, TransactionLogOperations.DESCRIBE_PRODUCERS, Doctor.OPEN_TRANSACTIONS)
        .thenApply(Optional::of)
        .exceptionally(unknown -> Optional.empty());
  }

  CompletableFuture<DescribeReplicasResponse> replicas(int broker) {
    return api.call(
        Caller.NODE,
        AdminOperations.DESCRIBE_REPLICAS,
        DescribeReplicasRequest.newBuilder().setBrokerId(broker).build());
  }

  private CompletableFuture<MetadataResponse> allTopics() {
    return api.call(Caller.NODE, LogOperations.METADATA, Doctor.EVERYTHING);
  }

  private <Q extends Message, R extends Message> CompletableFuture<R> ask(Operation<Q, R> what) {
    return api.call(Caller.NODE, what, what.request());
  }

  /** One question, asked again only once its last answer has aged. */
  static final class Shared<T> {
    private final Function<@Nullable T, Duration> fresh;
    private final Supplier<CompletableFuture<T>> ask;
    private @Nullable CompletableFuture<T> answer;
    private volatile @Nullable T last;
    private volatile long answeredAtNanos;

    Shared(Duration fresh, Supplier<CompletableFuture<T>> ask) {
      this(any -> fresh, ask);
    }

    /** {@code fresh} gets the last answer, or null after a failure. */
    Shared(Function<@Nullable T, Duration> fresh, Supplier<CompletableFuture<T>> ask) {
      this.fresh = fresh;
      this.ask = ask;
    }

    CompletableFuture<T> get() {
      if (answer == null
          || (answer.isDone()
              && System.nanoTime() - answeredAtNanos > fresh.apply(last).toNanos())) {
        answer =
            ask.get()
                .whenComplete(
                    (value, failure) -> {
                      last = value;
                      answeredAtNanos = System.nanoTime();
                    });
      }
      return answer;
    }
  }
}
