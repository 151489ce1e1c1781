package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALTER;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;
import static dev.quorumlog.v1.AclRule.Resource.GROUP;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;
import static dev.quorumlog.v1.AclRule.Resource.TRANSACTIONAL_ID;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.Operation.Next;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.CountHostedCommitsRequest;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.EndStagedOffsetsRequest;
import dev.quorumlog.internal.ListHostedTransactionsRequest;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.internal.ResolveResponse;
import dev.quorumlog.v1.AbortTransactionRequest;
import dev.quorumlog.v1.AbortTransactionResponse;
import dev.quorumlog.v1.AddToTransactionRequest;
import dev.quorumlog.v1.AddToTransactionResponse;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.CommitCount;
import dev.quorumlog.v1.CommitOffsetsInTransactionRequest;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CountCommitsRequest;
import dev.quorumlog.v1.DescribeTransactionRequest;
import dev.quorumlog.v1.EndTransactionRequest;
import dev.quorumlog.v1.EndTransactionResponse;
import dev.quorumlog.v1.HoldCommitsRequest;
import dev.quorumlog.v1.InitTransactionsRequest;
import dev.quorumlog.v1.InitTransactionsResponse;
import dev.quorumlog.v1.ListTransactionsRequest;
import dev.quorumlog.v1.ListTransactionsResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.TransactionDescription;
import dev.quorumlog.v1.TransactionalProducer;
import dev.quorumlog.v1.TransactionsGrpc;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * The calls to transactions' coordinators. {@code transactions.proto} and {@code markers.proto} say
 * what each means.
 */
public final class TransactionOperations {
  static final Subject ALL = new Subject();

  public static final Operation<InitTransactionsRequest, InitTransactionsResponse>
      INIT_TRANSACTIONS =
          ALL.define(TransactionsGrpc.getInitTransactionsMethod())
              .sinceFormat(2)
              .onTransactionCoordinator(
                  request -> idOf(request.getProducer()), InitTransactionsRequest::hasOrigin)
              .needs(WRITE, TRANSACTIONAL_ID, request -> idOf(request.getProducer()))
              .unaudited()
              .harmfulIfLate();

  public static final Operation<AddToTransactionRequest, AddToTransactionResponse>
      ADD_TO_TRANSACTION =
          ALL.define(TransactionsGrpc.getAddToTransactionMethod())
              .sinceFormat(2)
              .onTransactionCoordinator(
                  request -> idOf(request.getProducer()), AddToTransactionRequest::hasOrigin)
              .filteredBy(TransactionOperations::add)
              .unaudited()
              .harmlessIfLate();

  public static final Operation<CommitOffsetsInTransactionRequest, CommitOffsetsResponse>
      COMMIT_OFFSETS_IN_TRANSACTION =
          ALL.define(TransactionsGrpc.getCommitOffsetsInTransactionMethod())
              .sinceFormat(2)
              .onCoordinator(
                  CommitOffsetsInTransactionRequest::getGroup,
                  CommitOffsetsInTransactionRequest::hasOrigin)
              .filteredBy(TransactionOperations::commitOffsets)
              .unaudited()
              .harmfulIfLate();

  public static final Operation<EndTransactionRequest, EndTransactionResponse> END_TRANSACTION =
      ALL.define(TransactionsGrpc.getEndTransactionMethod())
          .sinceFormat(2)
          .onTransactionCoordinator(
              request -> idOf(request.getProducer()), EndTransactionRequest::hasOrigin)
          .needs(WRITE, TRANSACTIONAL_ID, request -> idOf(request.getProducer()))
          .unaudited()
          .harmlessIfLate();

  /** Until the upgrade has ended there are none, which is an answer too. */
  public static final Operation<ListTransactionsRequest, ListTransactionsResponse>
      LIST_TRANSACTIONS =
          ALL.define(TransactionsGrpc.getListTransactionsMethod())
              .here()
              .filteredBy(TransactionOperations::list)
              .onlyReads();

  public static final Operation<DescribeTransactionRequest, TransactionDescription>
      DESCRIBE_TRANSACTION =
          ALL.define(TransactionsGrpc.getDescribeTransactionMethod())
              .sinceFormat(2)
              .onTransactionCoordinator(
                  DescribeTransactionRequest::getTransactionalId, never -> false)
              .filteredBy(TransactionOperations::describe)
              .onlyReads();

  public static final Operation<AbortTransactionRequest, AbortTransactionResponse>
      ABORT_TRANSACTION =
          ALL.define(TransactionsGrpc.getAbortTransactionMethod())
              .sinceFormat(2)
              .onTransactionCoordinator(AbortTransactionRequest::getTransactionalId, never -> false)
              .filteredBy(TransactionOperations::abort)
              .audited()
              .harmfulIfLate();

  /** It needs the right that every backup does. */
  public static final Operation<CountCommitsRequest, CommitCount> COUNT_COMMITS =
      ALL.define(TransactionsGrpc.getCountCommitsMethod())
          .here()
          .checkedBy((permit, request) -> permit.checkCluster(DESCRIBE_CONFIGS))
          .onlyReads();

  public static final Operation<HoldCommitsRequest, CommitCount> HOLD_COMMITS =
      ALL.define(TransactionsGrpc.getHoldCommitsMethod())
          .here()
          .checkedBy((permit, request) -> permit.checkCluster(ALTER))
          .audited()
          .harmlessIfLate();

  /** Kafka's FindCoordinator, for a transactional id. */
  public static final Operation<DescribeTransactionRequest, Broker> FIND_TRANSACTION_COORDINATOR =
      ALL.define(
              "FindTransactionCoordinator",
              DescribeTransactionRequest.getDefaultInstance(),
              Broker.getDefaultInstance())
          .sinceFormat(2)
          .here()
          .needs(DESCRIBE, TRANSACTIONAL_ID, DescribeTransactionRequest::getTransactionalId)
          .onlyReads();

  /** Those that only nodes make, all of which need format 2. */
  static final Subject OF_NODES = new Subject();

  public static final Operation<Done, Done> CREATE_TRANSACTION_GROUPS =
      OF_NODES
          .define("CreateTransactionGroups", Done.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<AdmitRequest, AdmitResponse> ADMIT =
      OF_NODES
          .define("Admit", AdmitRequest.getDefaultInstance(), AdmitResponse.getDefaultInstance())
          .onTransactionCoordinator(AdmitRequest::getTransactionalId, never -> false)
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<ResolveRequest, ResolveResponse> RESOLVE =
      OF_NODES
          .define(
              "Resolve", ResolveRequest.getDefaultInstance(), ResolveResponse.getDefaultInstance())
          .onTransactionCoordinator(ResolveRequest::getTransactionalId, never -> false)
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<EndStagedOffsetsRequest, Done> END_STAGED_OFFSETS =
      OF_NODES
          .define(
              "EndStagedOffsets",
              EndStagedOffsetsRequest.getDefaultInstance(),
              Done.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<ListHostedTransactionsRequest, ListTransactionsResponse>
      LIST_HOSTED_TRANSACTIONS =
          OF_NODES
              .define(
                  "ListHostedTransactions",
                  ListHostedTransactionsRequest.getDefaultInstance(),
                  ListTransactionsResponse.getDefaultInstance())
              .here()
              .forNodesOnly()
              .harmlessIfLate();

  public static final Operation<CountHostedCommitsRequest, CommitCount> COUNT_HOSTED_COMMITS =
      OF_NODES
          .define(
              "CountHostedCommits",
              CountHostedCommitsRequest.getDefaultInstance(),
              CommitCount.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  private TransactionOperations() {}

  /** The plain commit that has the same group, member and offsets. */
  public static CommitOffsetsRequest asPlain(CommitOffsetsInTransactionRequest request) {
    CommitOffsetsRequest.Builder plain =
        CommitOffsetsRequest.newBuilder()
            .setGroup(request.getGroup())
            .addAllOffsets(request.getOffsetsList());
    return (request.hasMember() ? plain.setMember(request.getMember()) : plain).build();
  }

  private static String idOf(TransactionalProducer producer) {
    return producer.getTransactionalId();
  }

  private static CompletableFuture<AddToTransactionResponse> add(
      Permit permit,
      AddToTransactionRequest request,
      Next<AddToTransactionRequest, AddToTransactionResponse> next) {
    permit.require(WRITE, TRANSACTIONAL_ID, idOf(request.getProducer()));
    request.getGroupsList().forEach(group -> permit.require(READ, GROUP, group));
    var partitions =
        new ItemFilter<>(
            request.getPartitionsList(), each -> permit.check(WRITE, TOPIC, each.getTopic()));
    if (!partitions.refusesAny()) {
      return next.apply(request);
    }
    List<Refusal> rest = Collections.nCopies(partitions.allowed().size(), Refusals.notAttempted());
    return completedFuture(
        AddToTransactionResponse.newBuilder()
            .addAllResults(partitions.merge(rest, (partition, why) -> why))
            .build());
  }

  private static CompletableFuture<CommitOffsetsResponse> commitOffsets(
      Permit permit,
      CommitOffsetsInTransactionRequest request,
      Next<CommitOffsetsInTransactionRequest, CommitOffsetsResponse> next) {
    permit.require(WRITE, TRANSACTIONAL_ID, idOf(request.getProducer()));
    return ItemRules.commitOffsets(
        permit,
        asPlain(request),
        allowed ->
            next.apply(
                request.toBuilder()
                    .clearOffsets()
                    .addAllOffsets(allowed.getOffsetsList())
                    .build()));
  }

  private static CompletableFuture<ListTransactionsResponse> list(
      Permit permit,
      ListTransactionsRequest request,
      Next<ListTransactionsRequest, ListTransactionsResponse> next) {
    return next.apply(request)
        .thenApply(
            answer ->
                answer.toBuilder()
                    .clearTransactions()
                    .addAllTransactions(
                        permit.visible(
                            TRANSACTIONAL_ID,
                            answer.getTransactionsList(),
                            TransactionDescription::getTransactionalId))
                    .build());
  }

  private static CompletableFuture<TransactionDescription> describe(
      Permit permit,
      DescribeTransactionRequest request,
      Next<DescribeTransactionRequest, TransactionDescription> next) {
    permit.require(DESCRIBE, TRANSACTIONAL_ID, request.getTransactionalId());
    return next.apply(request).thenApply(answer -> visible(permit, answer));
  }

  /** Whoever may write as the id could fence its producer anyway. */
  private static CompletableFuture<AbortTransactionResponse> abort(
      Permit permit,
      AbortTransactionRequest request,
      Next<AbortTransactionRequest, AbortTransactionResponse> next) {
    permit.require(WRITE, TRANSACTIONAL_ID, request.getTransactionalId());
    return next.apply(request)
        .thenApply(
            answer ->
                answer.hasAborted()
                    ? answer.toBuilder().setAborted(visible(permit, answer.getAborted())).build()
                    : answer);
  }

  private static TransactionDescription visible(Permit permit, TransactionDescription whole) {
    return whole.toBuilder()
        .clearPartitions()
        .addAllPartitions(
            permit.visible(TOPIC, whole.getPartitionsList(), TopicPartition::getTopic))
        .build();
  }
}
