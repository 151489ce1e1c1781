package dev.quorumlog.broker.transport.http.monitor;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.NodeCounts;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.DescribeReplicasResponse;
import dev.quorumlog.v1.DoctorRequest;
import dev.quorumlog.v1.DoctorResponse;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What the metrics and the status page ask the node. Viewers share answers, so the node's work does
 * not grow with their number. Only the listener's worker may call it.
 */
public final class Observer {

  private static final MetadataRequest EVERYTHING =
      MetadataRequest.newBuilder().setAllTopics(true).setIncludeInternal(true).build();
  private static final Duration FRESH = Duration.ofSeconds(1);
  private static final Duration FRESH_IF_COSTLY = Duration.ofSeconds(3);

  /** Lag is slow to find during an outage, just when the rest must not wait. */
  private static final int LAG_WAIT_MILLIS = 2000;

  private final Api api;
  private final Shared<ClusterStatusResponse> status;
  private final Shared<MetadataResponse> metadata;
  private final Shared<DoctorResponse> findings;
  private final Shared<GroupLags> lags;
  private final Shared<NodeCounts> recentCounts;

  public Observer(Api api, Executor worker) {
    this.api = api;
    recentCounts = new Shared<>(FRESH, this::counts);
    status =
        new Shared<>(
            FRESH,
            () ->
                api.call(
                    Caller.NODE,
                    AdminOperations.CLUSTER_STATUS,
                    ClusterStatusRequest.getDefaultInstance()));
    // The status waits until a starting node has heard from the leaders.
    metadata =
        new Shared<>(
            FRESH,
            () ->
                status
                    .get()
                    .thenCompose(
                        known -> api.call(Caller.NODE, LogOperations.METADATA, EVERYTHING)));
    findings =
        new Shared<>(
            FRESH_IF_COSTLY,
            () ->
                api.call(Caller.NODE, AdminOperations.DOCTOR, DoctorRequest.getDefaultInstance()));
    lags =
        new Shared<>(
            FRESH_IF_COSTLY, () -> new LagSurvey(api, Caller.NODE, worker).run(metadata.get()));
  }

  /** The shared answers are about the whole cluster, so each viewer needs the right to see it. */
  void admit(Request viewer) {
    api.permit(viewer.caller()).require(Grant.Right.READ, Grant.Resource.CLUSTER, "");
  }

  CompletableFuture<ClusterStatusResponse> status() {
    return status.get();
  }

  CompletableFuture<MetadataResponse> metadata() {
    return metadata.get();
  }

  CompletableFuture<DoctorResponse> findings() {
    return findings.get();
  }

  /** If a new survey is slow, this gives the last one, marked as incomplete. */
  CompletableFuture<GroupLags> lags() {
    CompletableFuture<GroupLags> survey = lags.get();
    GroupLags last = lags.last;
    GroupLags fallback = new GroupLags(last == null ? List.of() : last.lags(), false);
    return survey
        .exceptionally(failure -> fallback)
        .completeOnTimeout(fallback, LAG_WAIT_MILLIS, TimeUnit.MILLISECONDS);
  }

  /** For those who have not signed in, since counting walks every partition. */
  CompletableFuture<NodeCounts> recentCounts() {
    return recentCounts.get();
  }

  CompletableFuture<NodeCounts> counts() {
    return api.call(Caller.NODE, AdminOperations.COUNTS, Done.getDefaultInstance());
  }

  CompletableFuture<DescribeReplicasResponse> replicas(int broker) {
    return api.call(
        Caller.NODE,
        AdminOperations.DESCRIBE_REPLICAS,
        DescribeReplicasRequest.newBuilder().setBrokerId(broker).build());
  }

  /** One question, asked again only once its last answer has aged. */
  private static final class Shared<T> {
    private final Duration fresh;
    private final Supplier<CompletableFuture<T>> ask;
    private @Nullable CompletableFuture<T> answer;
    private volatile @Nullable T last;
    private volatile long answeredAtNanos;

    Shared(Duration fresh, Supplier<CompletableFuture<T>> ask) {
      this.fresh = fresh;
      this.ask = ask;
    }

    CompletableFuture<T> get() {
      if (answer == null
          || (answer.isDone() && System.nanoTime() - answeredAtNanos > fresh.toNanos())) {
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
