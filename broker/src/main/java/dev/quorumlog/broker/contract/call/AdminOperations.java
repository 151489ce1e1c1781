package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.Grant.Resource.CLUSTER;
import static dev.quorumlog.v1.Grant.Resource.TOPIC;
import static dev.quorumlog.v1.Grant.Right.ADMIN;
import static dev.quorumlog.v1.Grant.Right.READ;

import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.NodeCounts;
import dev.quorumlog.v1.AdminGrpc;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.AlterClusterSettingsResponse;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.AlterTopicResponse;
import dev.quorumlog.v1.ChangeRightsRequest;
import dev.quorumlog.v1.ChangeRightsResponse;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreateTopicsResponse;
import dev.quorumlog.v1.CreateUserRequest;
import dev.quorumlog.v1.CreateUserResponse;
import dev.quorumlog.v1.DecommissionRequest;
import dev.quorumlog.v1.DecommissionResponse;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DeleteRecordsResponse;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.DeleteTopicResponse;
import dev.quorumlog.v1.DeleteUserRequest;
import dev.quorumlog.v1.DeleteUserResponse;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.DescribeReplicasResponse;
import dev.quorumlog.v1.DescribeScrubRequest;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.DoctorRequest;
import dev.quorumlog.v1.DoctorResponse;
import dev.quorumlog.v1.ElectPreferredRequest;
import dev.quorumlog.v1.ElectPreferredResponse;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.ElectUncleanResponse;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.ListLossesResponse;
import dev.quorumlog.v1.ListUsersRequest;
import dev.quorumlog.v1.ListUsersResponse;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadLossesRequest;
import dev.quorumlog.v1.ReadLossesResponse;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.ReassignResponse;
import dev.quorumlog.v1.RebalanceRequest;
import dev.quorumlog.v1.RebalanceResponse;
import dev.quorumlog.v1.RecoverClusterRequest;
import dev.quorumlog.v1.RecoverClusterResponse;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.RestoreBatchesResponse;
import dev.quorumlog.v1.ScrubRequest;
import dev.quorumlog.v1.ScrubStatus;
import dev.quorumlog.v1.SkipDamagedRequest;
import dev.quorumlog.v1.SkipDamagedResponse;

/** The calls of operators, as in {@code admin.proto}, which says what each means. */
public final class AdminOperations {
  static final Subject ALL = new Subject();

  public static final Operation<CreateTopicsRequest, CreateTopicsResponse> CREATE_TOPICS =
      ALL.define(AdminGrpc.getCreateTopicsMethod())
          .onController()
          .filteredBy(ItemRules::createTopics)
          .auditedIf(request -> !request.getValidateOnly())
          .harmfulIfLate();

  public static final Operation<AlterTopicRequest, AlterTopicResponse> ALTER_TOPIC =
      ALL.define(AdminGrpc.getAlterTopicMethod())
          .onController()
          .needs(ADMIN, TOPIC, AlterTopicRequest::getName)
          .auditedIf(request -> !request.getValidateOnly())
          .harmfulIfLate();

  public static final Operation<DeleteTopicRequest, DeleteTopicResponse> DELETE_TOPIC =
      ALL.define(AdminGrpc.getDeleteTopicMethod())
          .onController()
          .checkedBy(
              (permit, request) -> permit.checkTopic(ADMIN, request.getName(), request.getId()))
          .audited()
          .harmfulIfLate();

  public static final Operation<DeleteRecordsRequest, DeleteRecordsResponse> DELETE_RECORDS =
      ALL.define(AdminGrpc.getDeleteRecordsMethod())
          .here()
          .needs(ADMIN, TOPIC, DeleteRecordsRequest::getTopic)
          .audited()
          .harmlessIfLate();

  public static final Operation<DescribeSettingsRequest, DescribeSettingsResponse>
      DESCRIBE_SETTINGS =
          ALL.define(AdminGrpc.getDescribeSettingsMethod())
              .here()
              .checkedBy(
                  (permit, request) ->
                      request.getTopic().isEmpty()
                          ? permit.check(READ, CLUSTER, "")
                          : permit.checkSight(TOPIC, request.getTopic()))
              .onlyReads();

  public static final Operation<AlterClusterSettingsRequest, AlterClusterSettingsResponse>
      ALTER_CLUSTER_SETTINGS =
          ALL.define(AdminGrpc.getAlterClusterSettingsMethod())
              .onController()
              .needsOnCluster(ADMIN)
              .auditedIf(request -> !request.getValidateOnly())
              .harmfulIfLate();

  public static final Operation<ClusterStatusRequest, ClusterStatusResponse> CLUSTER_STATUS =
      ALL.define(AdminGrpc.getClusterStatusMethod())
          .here()
          .needsOnCluster(READ)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<DescribeReplicasRequest, DescribeReplicasResponse>
      DESCRIBE_REPLICAS =
          ALL.define(AdminGrpc.getDescribeReplicasMethod()).here().needsOnCluster(READ).onlyReads();

  public static final Operation<ElectPreferredRequest, ElectPreferredResponse> ELECT_PREFERRED =
      ALL.define(AdminGrpc.getElectPreferredMethod())
          .here()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<ElectUncleanRequest, ElectUncleanResponse> ELECT_UNCLEAN =
      ALL.define(AdminGrpc.getElectUncleanMethod())
          .onController()
          .needsOnCluster(ADMIN)
          .auditedIf(request -> !request.getDryRun())
          .harmfulIfLate();

  public static final Operation<ListLossesRequest, ListLossesResponse> LIST_LOSSES =
      ALL.define(AdminGrpc.getListLossesMethod()).here().needsOnCluster(READ).onlyReads();

  /** It finds its records by a quarantine's id, whichever topic the request names. */
  public static final Operation<ReadLossesRequest, ReadLossesResponse> READ_LOSSES =
      ALL.define(AdminGrpc.getReadLossesMethod()).here().needsOnCluster(ADMIN).onlyReads();

  public static final Operation<SkipDamagedRequest, SkipDamagedResponse> SKIP_DAMAGED =
      ALL.define(AdminGrpc.getSkipDamagedMethod())
          .here()
          .needsOnCluster(ADMIN)
          .auditedIf(request -> !request.getDryRun())
          .harmlessIfLate();

  public static final Operation<RecoverClusterRequest, RecoverClusterResponse> RECOVER_CLUSTER =
      ALL.define(AdminGrpc.getRecoverClusterMethod())
          .hereWithoutMetadata()
          .needsOnCluster(ADMIN)
          .auditedIf(request -> !request.getDryRun())
          .harmlessIfLate();

  public static final Operation<ReassignRequest, ReassignResponse> REASSIGN =
      ALL.define(AdminGrpc.getReassignMethod())
          .onController()
          .needsOnCluster(ADMIN)
          .audited()
          .harmfulIfLate();

  public static final Operation<DecommissionRequest, DecommissionResponse> DECOMMISSION =
      ALL.define(AdminGrpc.getDecommissionMethod())
          .onController()
          .needsOnCluster(ADMIN)
          .audited()
          .harmfulIfLate();

  public static final Operation<RebalanceRequest, RebalanceResponse> REBALANCE =
      ALL.define(AdminGrpc.getRebalanceMethod())
          .onController()
          .needsOnCluster(ADMIN)
          .auditedIf(request -> !request.getDryRun())
          .harmfulIfLate();

  /** Answered beside the node rather than by it, because it opens connections. */
  public static final Operation<DoctorRequest, DoctorResponse> DOCTOR =
      ALL.define(AdminGrpc.getDoctorMethod())
          .besideTheNode()
          .needsOnCluster(READ)
          .unaudited()
          .harmlessIfLate();

  /** For the metrics page; it has no gRPC method. */
  public static final Operation<Done, NodeCounts> COUNTS =
      ALL.define("Counts", Done.getDefaultInstance(), NodeCounts.getDefaultInstance())
          .hereWithoutMetadata()
          .needsOnCluster(READ)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<ScrubRequest, ScrubStatus> SCRUB =
      ALL.define(AdminGrpc.getScrubMethod())
          .here()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<DescribeScrubRequest, ScrubStatus> DESCRIBE_SCRUB =
      ALL.define(AdminGrpc.getDescribeScrubMethod()).here().needsOnCluster(READ).onlyReads();

  public static final Operation<PartitionRead, ReadResult> READ_BATCHES =
      ALL.define(AdminGrpc.getReadBatchesMethod())
          .here()
          .checkedBy(
              (permit, request) -> {
                // It is routed by the name and read by the id, so both count.
                permit.require(READ, TOPIC, request.getTopic());
                return permit.checkTopic(READ, request.getTopic(), request.getTopicId());
              })
          .onlyReads();

  public static final Operation<RestoreBatchesRequest, RestoreBatchesResponse> RESTORE_BATCHES =
      ALL.define(AdminGrpc.getRestoreBatchesMethod())
          .here()
          .needs(ADMIN, TOPIC, RestoreBatchesRequest::getTopic)
          // A log's first piece, and any that may hide records. The rest only add to it.
          .auditedIf(request -> request.getExpectedEndOffset() <= 0 || request.getStartOffset() > 0)
          .harmlessIfLate();

  /** This and the next four are answered beside the node, so that no password reaches it. */
  public static final Operation<CreateUserRequest, CreateUserResponse> CREATE_USER =
      ALL.define(AdminGrpc.getCreateUserMethod())
          .besideTheNode()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<DeleteUserRequest, DeleteUserResponse> DELETE_USER =
      ALL.define(AdminGrpc.getDeleteUserMethod())
          .besideTheNode()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<ChangeRightsRequest, ChangeRightsResponse> GRANT_RIGHTS =
      ALL.define(AdminGrpc.getGrantRightsMethod())
          .besideTheNode()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<ChangeRightsRequest, ChangeRightsResponse> REVOKE_RIGHTS =
      ALL.define(AdminGrpc.getRevokeRightsMethod())
          .besideTheNode()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<ListUsersRequest, ListUsersResponse> LIST_USERS =
      ALL.define(AdminGrpc.getListUsersMethod()).besideTheNode().needsOnCluster(ADMIN).onlyReads();

  private AdminOperations() {}
}
