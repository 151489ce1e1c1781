package dev.quorumlog.client;

import dev.quorumlog.v1.AbortTransactionRequest;
import dev.quorumlog.v1.AbortTransactionResponse;
import dev.quorumlog.v1.AdminGrpc;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.AlterClusterSettingsResponse;
import dev.quorumlog.v1.AlterCopiesRequest;
import dev.quorumlog.v1.AlterCopiesResponse;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.AlterGroupSettingsResponse;
import dev.quorumlog.v1.AlterQuotasRequest;
import dev.quorumlog.v1.AlterQuotasResponse;
import dev.quorumlog.v1.AlterShareOffsetsRequest;
import dev.quorumlog.v1.AlterShareOffsetsResponse;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.AlterTopicResponse;
import dev.quorumlog.v1.AppendCopiesRequest;
import dev.quorumlog.v1.AppendCopiesResponse;
import dev.quorumlog.v1.ChangeRightsRequest;
import dev.quorumlog.v1.ChangeRightsResponse;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.CommitCount;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CopiesGrpc;
import dev.quorumlog.v1.CountCommitsRequest;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreateTopicsResponse;
import dev.quorumlog.v1.CreateUserRequest;
import dev.quorumlog.v1.CreateUserResponse;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.DecommissionRequest;
import dev.quorumlog.v1.DecommissionResponse;
import dev.quorumlog.v1.DeleteGroupRequest;
import dev.quorumlog.v1.DeleteGroupResponse;
import dev.quorumlog.v1.DeleteOffsetsRequest;
import dev.quorumlog.v1.DeleteOffsetsResponse;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DeleteRecordsResponse;
import dev.quorumlog.v1.DeleteShareOffsetsRequest;
import dev.quorumlog.v1.DeleteShareOffsetsResponse;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.DeleteTopicResponse;
import dev.quorumlog.v1.DeleteUserRequest;
import dev.quorumlog.v1.DeleteUserResponse;
import dev.quorumlog.v1.DescribeCopiesRequest;
import dev.quorumlog.v1.DescribeCopiesResponse;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.DescribeGroupSettingsRequest;
import dev.quorumlog.v1.DescribeQuotasRequest;
import dev.quorumlog.v1.DescribeQuotasResponse;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.DescribeReplicasResponse;
import dev.quorumlog.v1.DescribeScrubRequest;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsResponse;
import dev.quorumlog.v1.DescribeTransactionRequest;
import dev.quorumlog.v1.DoctorRequest;
import dev.quorumlog.v1.DoctorResponse;
import dev.quorumlog.v1.ElectPreferredRequest;
import dev.quorumlog.v1.ElectPreferredResponse;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.ElectUncleanResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.GroupConfigsGrpc;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.HoldCommitsRequest;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.LeaveGroupResponse;
import dev.quorumlog.v1.ListGivenUpRequest;
import dev.quorumlog.v1.ListGivenUpResponse;
import dev.quorumlog.v1.ListGroupSettingsRequest;
import dev.quorumlog.v1.ListGroupSettingsResponse;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.ListLossesResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.ListTransactionsRequest;
import dev.quorumlog.v1.ListTransactionsResponse;
import dev.quorumlog.v1.ListUsersRequest;
import dev.quorumlog.v1.ListUsersResponse;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.QueuesGrpc;
import dev.quorumlog.v1.ReadLossesRequest;
import dev.quorumlog.v1.ReadLossesResponse;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.ReassignResponse;
import dev.quorumlog.v1.RebalanceRequest;
import dev.quorumlog.v1.RebalanceResponse;
import dev.quorumlog.v1.RecoverClusterRequest;
import dev.quorumlog.v1.RecoverClusterResponse;
import dev.quorumlog.v1.ReportCopiesRequest;
import dev.quorumlog.v1.ReportCopiesResponse;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.RestoreBatchesResponse;
import dev.quorumlog.v1.ScrubRequest;
import dev.quorumlog.v1.ScrubStatus;
import dev.quorumlog.v1.SkipDamagedRequest;
import dev.quorumlog.v1.SkipDamagedResponse;
import dev.quorumlog.v1.TransactionDescription;
import dev.quorumlog.v1.TransactionsGrpc;
import io.grpc.MethodDescriptor;

/**
 * Manages topics, groups and the cluster, with the messages of the gRPC API, whose {@code .proto}
 * files describe each field. Thread-safe.
 *
 * <p>Each method waits for its answer, from whichever broker can give one, or throws {@link
 * QuorumlogException}. A change that may already have happened is not repeated unless that is
 * harmless: the exception then says that it may have been written.
 */
public final class Admin implements AutoCloseable {
  private static final int COMMIT_TRIES = 10;

  private final Brokers brokers;

  private Admin(ConnectionSettings connection) {
    this.brokers = new Brokers(connection);
  }

  /** Nothing connects until the first call. */
  public static Admin create(ConnectionSettings connection) {
    return new Admin(connection);
  }

  /** Describes brokers and topics. Each topic has its own refusal in the answer. */
  public MetadataResponse metadata(MetadataRequest request) {
    return call(LogGrpc.getMetadataMethod(), request, Retry.READ);
  }

  /** Finds offsets by position or time. Each query has its own refusal in the answer. */
  public ListOffsetsResponse listOffsets(ListOffsetsRequest request) {
    return call(LogGrpc.getListOffsetsMethod(), request, Retry.READ);
  }

  /** Creates topics. Each has its own refusal in the answer. */
  public CreateTopicsResponse createTopics(CreateTopicsRequest request) {
    return call(AdminGrpc.getCreateTopicsMethod(), request, Retry.WRITE);
  }

  /** Creates one topic, or throws its refusal. */
  public CreatedTopic createTopic(NewTopic topic) {
    CreatedTopic created =
        createTopics(CreateTopicsRequest.newBuilder().addTopics(topic).build()).getTopics(0);
    QuorumlogException.throwIfRefused(created.getRefusal());
    return created;
  }

  /** Changes a topic's partition count, replication factor or settings, all or nothing. */
  public AlterTopicResponse alterTopic(AlterTopicRequest request) {
    return call(AdminGrpc.getAlterTopicMethod(), request, Retry.WRITE);
  }

  /** Deletes a topic, its records and the offsets committed for it. */
  public DeleteTopicResponse deleteTopic(DeleteTopicRequest request) {
    return call(AdminGrpc.getDeleteTopicMethod(), request, Retry.WRITE);
  }

  /** Lists all quotas. Needs no controller. */
  public DescribeQuotasResponse describeQuotas() {
    return call(
        AdminGrpc.getDescribeQuotasMethod(),
        DescribeQuotasRequest.getDefaultInstance(),
        Retry.READ);
  }

  /** Sets or removes quotas. Each change has its own refusal in the answer. */
  public AlterQuotasResponse alterQuotas(AlterQuotasRequest request) {
    return call(AdminGrpc.getAlterQuotasMethod(), request, Retry.REPEATABLE_WRITE);
  }

  /** Deletes a partition's records below an offset. */
  public DeleteRecordsResponse deleteRecords(DeleteRecordsRequest request) {
    return call(AdminGrpc.getDeleteRecordsMethod(), request, Retry.WRITE);
  }

  /** Gives each setting of a topic or of the cluster, and where its value comes from. */
  public DescribeSettingsResponse describeSettings(DescribeSettingsRequest request) {
    return call(AdminGrpc.getDescribeSettingsMethod(), request, Retry.READ);
  }

  /** Changes the cluster-wide defaults. */
  public AlterClusterSettingsResponse alterClusterSettings(AlterClusterSettingsRequest request) {
    return call(AdminGrpc.getAlterClusterSettingsMethod(), request, Retry.WRITE);
  }

  /** Gives every node's state. Needs no controller. */
  public ClusterStatusResponse clusterStatus() {
    return call(
        AdminGrpc.getClusterStatusMethod(), ClusterStatusRequest.getDefaultInstance(), Retry.READ);
  }

  /** Gives the size of each replica that one broker holds. */
  public DescribeReplicasResponse describeReplicas(DescribeReplicasRequest request) {
    return call(AdminGrpc.getDescribeReplicasMethod(), request, Retry.READ);
  }

  /** Has one node start checking all that it stores. {@link #describeScrub} follows the pass. */
  public ScrubStatus scrub(ScrubRequest request) {
    return call(AdminGrpc.getScrubMethod(), request, Retry.REPEATABLE_WRITE);
  }

  /** Says how far one node's scrubber has come, and what damage the node has met. */
  public ScrubStatus describeScrub(DescribeScrubRequest request) {
    return call(AdminGrpc.getDescribeScrubMethod(), request, Retry.READ);
  }

  /** Hands a partition to its first replica. */
  public ElectPreferredResponse electPreferred(ElectPreferredRequest request) {
    return call(AdminGrpc.getElectPreferredMethod(), request, Retry.WRITE);
  }

  /** Overrides a partition's lost quorum, which may discard records. */
  public ElectUncleanResponse electUnclean(ElectUncleanRequest request) {
    return call(AdminGrpc.getElectUncleanMethod(), request, Retry.WRITE);
  }

  /** Says what each unclean election of a partition discarded. */
  public ListLossesResponse listLosses(ListLossesRequest request) {
    return call(AdminGrpc.getListLossesMethod(), request, Retry.READ);
  }

  /** Gives up a partition's records that have no good copy left, so that consumers pass them. */
  public SkipDamagedResponse skipDamaged(SkipDamagedRequest request) {
    return call(AdminGrpc.getSkipDamagedMethod(), request, Retry.WRITE);
  }

  /** Reads a page of discarded records. */
  public ReadLossesResponse readLosses(ReadLossesRequest request) {
    return call(AdminGrpc.getReadLossesMethod(), request, Retry.READ);
  }

  /** Overrides a controller majority that is gone for good, which may discard records. */
  public RecoverClusterResponse recoverCluster(RecoverClusterRequest request) {
    return call(AdminGrpc.getRecoverClusterMethod(), request, Retry.WRITE);
  }

  /** Starts moving a partition. */
  public ReassignResponse reassign(ReassignRequest request) {
    return call(AdminGrpc.getReassignMethod(), request, Retry.WRITE);
  }

  /** Starts moving everything off a node. */
  public DecommissionResponse decommission(DecommissionRequest request) {
    return call(AdminGrpc.getDecommissionMethod(), request, Retry.WRITE);
  }

  /** Starts the moves that even out replicas and preferred leaders. */
  public RebalanceResponse rebalance(RebalanceRequest request) {
    return call(AdminGrpc.getRebalanceMethod(), request, Retry.WRITE);
  }

  /** Finds what could lose records or stop writes, or what one restart would. */
  public DoctorResponse doctor(DoctorRequest request) {
    return call(AdminGrpc.getDoctorMethod(), request, Retry.READ);
  }

  /** Reads some of a partition's stored batches, for a backup. */
  public ReadResult readBatches(PartitionRead request) {
    return call(AdminGrpc.getReadBatchesMethod(), request, Retry.READ);
  }

  /** Appends batches from a backup at the offsets that they carry. */
  public RestoreBatchesResponse restoreBatches(RestoreBatchesRequest request) {
    return call(AdminGrpc.getRestoreBatchesMethod(), request, Retry.WRITE);
  }

  /** Gives the state and the lag of mirrored and restored topics. */
  public DescribeCopiesResponse describeCopies(DescribeCopiesRequest request) {
    return call(CopiesGrpc.getDescribeCopiesMethod(), request, Retry.READ);
  }

  /** Changes the state of mirrored and restored topics, all or nothing. */
  public AlterCopiesResponse alterCopies(AlterCopiesRequest request) {
    return call(CopiesGrpc.getAlterCopiesMethod(), request, Retry.WRITE);
  }

  /** Appends to many partitions of such topics, and tries once. Each has its own refusal. */
  public AppendCopiesResponse appendCopies(AppendCopiesRequest request) {
    return call(CopiesGrpc.getAppendCopiesMethod(), request, Retry.NEVER);
  }

  /** Tells the cluster how far a mirror has come. */
  public ReportCopiesResponse reportCopies(ReportCopiesRequest request) {
    return call(CopiesGrpc.getReportCopiesMethod(), request, Retry.NEVER);
  }

  /** Lists the groups of the whole cluster. */
  public ListGroupsResponse listGroups() {
    return call(
        GroupsGrpc.getListGroupsMethod(), ListGroupsRequest.getDefaultInstance(), Retry.READ);
  }

  /** Gives a group's state and members. */
  public DescribeGroupResponse describeGroup(DescribeGroupRequest request) {
    return call(GroupsGrpc.getDescribeGroupMethod(), request, Retry.READ);
  }

  /** Deletes a group that has no members, with its offsets. */
  public DeleteGroupResponse deleteGroup(DeleteGroupRequest request) {
    return call(GroupsGrpc.getDeleteGroupMethod(), request, Retry.WRITE);
  }

  /** Gives each setting of a group, and where its value comes from. */
  public DescribeSettingsResponse describeGroupSettings(DescribeGroupSettingsRequest request) {
    return call(GroupConfigsGrpc.getDescribeGroupSettingsMethod(), request, Retry.READ);
  }

  /** Changes a group's own settings, all or nothing. The group need not exist yet. */
  public AlterGroupSettingsResponse alterGroupSettings(AlterGroupSettingsRequest request) {
    return call(GroupConfigsGrpc.getAlterGroupSettingsMethod(), request, Retry.WRITE);
  }

  /** Lists the groups that have settings of their own, with those settings. */
  public ListGroupSettingsResponse listGroupSettings() {
    return call(
        GroupConfigsGrpc.getListGroupSettingsMethod(),
        ListGroupSettingsRequest.getDefaultInstance(),
        Retry.READ);
  }

  /** Says how far a share group has come in each partition, and what it has given up. */
  public DescribeShareOffsetsResponse describeShareOffsets(DescribeShareOffsetsRequest request) {
    return call(QueuesGrpc.getDescribeShareOffsetsMethod(), request, Retry.READ);
  }

  /** Moves a share group that has no members, or makes one. Each position has its own refusal. */
  public AlterShareOffsetsResponse alterShareOffsets(AlterShareOffsetsRequest request) {
    return call(QueuesGrpc.getAlterShareOffsetsMethod(), request, Retry.WRITE);
  }

  /** Makes a share group that has no members forget topics. Each has its own refusal. */
  public DeleteShareOffsetsResponse deleteShareOffsets(DeleteShareOffsetsRequest request) {
    return call(QueuesGrpc.getDeleteShareOffsetsMethod(), request, Retry.WRITE);
  }

  /** Lists the records of one partition that a share group has given up. */
  public ListGivenUpResponse listGivenUp(ListGivenUpRequest request) {
    return call(QueuesGrpc.getListGivenUpMethod(), request, Retry.READ);
  }

  /** Gives a group's committed offsets. */
  public FetchOffsetsResponse fetchOffsets(FetchOffsetsRequest request) {
    return call(GroupsGrpc.getFetchOffsetsMethod(), request, Retry.READ);
  }

  /**
   * Sets the offsets of a group that has no members. Each has its own refusal in the answer. If the
   * call fails, it cannot later replace what has been committed since.
   */
  public CommitOffsetsResponse commitOffsets(CommitOffsetsRequest request) {
    if (request.hasMember() || request.hasRevision()) {
      return commit(request);
    }
    var answer = commit(request.toBuilder().clearOffsets().setRevision(0).build());
    for (int tries = 1; ; tries++) {
      answer = commit(request.toBuilder().setRevision(answer.getRevision()).build());
      boolean overtaken =
          answer.getResultsList().stream()
              .anyMatch(result -> result.getCode() == ErrorCode.COORDINATOR_NOT_AVAILABLE);
      if (!overtaken || tries == COMMIT_TRIES) {
        return answer.toBuilder().clearRevision().build();
      }
    }
  }

  /** Forgets offsets of topics that a group no longer reads. Each has its own refusal. */
  public DeleteOffsetsResponse deleteOffsets(DeleteOffsetsRequest request) {
    return call(GroupsGrpc.getDeleteOffsetsMethod(), request, Retry.REPEATABLE_WRITE);
  }

  /** Removes members, such as a static one that is gone for good. Each has its own refusal. */
  public LeaveGroupResponse leaveGroup(LeaveGroupRequest request) {
    return call(GroupsGrpc.getLeaveGroupMethod(), request, Retry.WRITE);
  }

  /** Lists the transactional ids of the whole cluster. */
  public ListTransactionsResponse listTransactions(ListTransactionsRequest request) {
    return call(TransactionsGrpc.getListTransactionsMethod(), request, Retry.READ);
  }

  /** Gives the state of one transactional id. */
  public TransactionDescription describeTransaction(DescribeTransactionRequest request) {
    return call(TransactionsGrpc.getDescribeTransactionMethod(), request, Retry.READ);
  }

  /** Aborts an id's open transaction, as its timeout would. */
  public AbortTransactionResponse abortTransaction(AbortTransactionRequest request) {
    return call(TransactionsGrpc.getAbortTransactionMethod(), request, Retry.WRITE);
  }

  /** Says how far the coordinators of transactions have come. For backups. */
  public CommitCount countCommits() {
    var request = CountCommitsRequest.getDefaultInstance();
    return call(TransactionsGrpc.getCountCommitsMethod(), request, Retry.READ);
  }

  /** The same, and delays further commits for a moment. */
  public CommitCount holdCommits(HoldCommitsRequest request) {
    return call(TransactionsGrpc.getHoldCommitsMethod(), request, Retry.READ);
  }

  /** Adds a user, or gives one a new password. */
  public CreateUserResponse createUser(CreateUserRequest request) {
    return call(AdminGrpc.getCreateUserMethod(), request, Retry.WRITE);
  }

  /** Deletes a user and its rights. */
  public DeleteUserResponse deleteUser(DeleteUserRequest request) {
    return call(AdminGrpc.getDeleteUserMethod(), request, Retry.WRITE);
  }

  /** Gives a user rights. */
  public ChangeRightsResponse grantRights(ChangeRightsRequest request) {
    return call(AdminGrpc.getGrantRightsMethod(), request, Retry.REPEATABLE_WRITE);
  }

  /** Takes rights from a user, all or nothing. */
  public ChangeRightsResponse revokeRights(ChangeRightsRequest request) {
    return call(AdminGrpc.getRevokeRightsMethod(), request, Retry.WRITE);
  }

  /** Rules, and the rarer calls about users. */
  public Access access() {
    return new Access(brokers);
  }

  /** Lists users and their rights. Needs no controller. */
  public ListUsersResponse listUsers() {
    return call(AdminGrpc.getListUsersMethod(), ListUsersRequest.getDefaultInstance(), Retry.READ);
  }

  @Override
  public void close() {
    brokers.close();
  }

  private CommitOffsetsResponse commit(CommitOffsetsRequest request) {
    return call(GroupsGrpc.getCommitOffsetsMethod(), request, Retry.REPEATABLE_WRITE);
  }

  private <Q, R> R call(MethodDescriptor<Q, R> method, Q request, Retry retry) {
    return Futures.await(brokers.call(method, request, retry));
  }
}
