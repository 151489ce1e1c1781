package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.Grant.Resource.CLUSTER;
import static dev.quorumlog.v1.Grant.Resource.TOPIC;
import static dev.quorumlog.v1.Grant.Right.ADMIN;
import static dev.quorumlog.v1.Grant.Right.READ;

import com.google.common.collect.ImmutableList;
import com.google.protobuf.Message;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.NodeCounts;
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
import java.util.ArrayList;
import java.util.List;

/** The calls of operators, as in {@code admin.proto}, which says what each means. */
public final class AdminOperations {
  private static final List<Operation<?, ?>> DEFINED = new ArrayList<>();

  public static final Operation<CreateTopicsRequest, CreateTopicsResponse> CREATE_TOPICS =
      define(
              "CreateTopics",
              CreateTopicsRequest.getDefaultInstance(),
              CreateTopicsResponse.getDefaultInstance())
          .onController()
          .filteredBy(ItemRules::createTopics)
          .auditedIf(request -> !request.getValidateOnly())
          .harmfulIfLate();

  public static final Operation<AlterTopicRequest, AlterTopicResponse> ALTER_TOPIC =
      define(
              "AlterTopic",
              AlterTopicRequest.getDefaultInstance(),
              AlterTopicResponse.getDefaultInstance())
          .onController()
          .needs(ADMIN, TOPIC, AlterTopicRequest::getName)
          .auditedIf(request -> !request.getValidateOnly())
          .harmfulIfLate();

  public static final Operation<DeleteTopicRequest, DeleteTopicResponse> DELETE_TOPIC =
      define(
              "DeleteTopic",
              DeleteTopicRequest.getDefaultInstance(),
              DeleteTopicResponse.getDefaultInstance())
          .onController()
          .checkedBy(
              (permit, request) -> permit.checkTopic(ADMIN, request.getName(), request.getId()))
          .audited()
          .harmfulIfLate();

  public static final Operation<DeleteRecordsRequest, DeleteRecordsResponse> DELETE_RECORDS =
      define(
              "DeleteRecords",
              DeleteRecordsRequest.getDefaultInstance(),
              DeleteRecordsResponse.getDefaultInstance())
          .here()
          .needs(ADMIN, TOPIC, DeleteRecordsRequest::getTopic)
          .audited()
          .harmlessIfLate();

  public static final Operation<DescribeSettingsRequest, DescribeSettingsResponse>
      DESCRIBE_SETTINGS =
          define(
                  "DescribeSettings",
                  DescribeSettingsRequest.getDefaultInstance(),
                  DescribeSettingsResponse.getDefaultInstance())
              .here()
              .checkedBy(
                  (permit, request) ->
                      request.getTopic().isEmpty()
                          ? permit.check(READ, CLUSTER, "")
                          : permit.checkSight(TOPIC, request.getTopic()))
              .onlyReads();

  public static final Operation<AlterClusterSettingsRequest, AlterClusterSettingsResponse>
      ALTER_CLUSTER_SETTINGS =
          define(
                  "AlterClusterSettings",
                  AlterClusterSettingsRequest.getDefaultInstance(),
                  AlterClusterSettingsResponse.getDefaultInstance())
              .onController()
              .needsOnCluster(ADMIN)
              .auditedIf(request -> !request.getValidateOnly())
              .harmfulIfLate();

  public static final Operation<ClusterStatusRequest, ClusterStatusResponse> CLUSTER_STATUS =
      define(
              "ClusterStatus",
              ClusterStatusRequest.getDefaultInstance(),
              ClusterStatusResponse.getDefaultInstance())
          .here()
          .needsOnCluster(READ)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<DescribeReplicasRequest, DescribeReplicasResponse>
      DESCRIBE_REPLICAS =
          define(
                  "DescribeReplicas",
                  DescribeReplicasRequest.getDefaultInstance(),
                  DescribeReplicasResponse.getDefaultInstance())
              .here()
              .needsOnCluster(READ)
              .onlyReads();

  public static final Operation<ElectPreferredRequest, ElectPreferredResponse> ELECT_PREFERRED =
      define(
              "ElectPreferred",
              ElectPreferredRequest.getDefaultInstance(),
              ElectPreferredResponse.getDefaultInstance())
          .here()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<ElectUncleanRequest, ElectUncleanResponse> ELECT_UNCLEAN =
      define(
              "ElectUnclean",
              ElectUncleanRequest.getDefaultInstance(),
              ElectUncleanResponse.getDefaultInstance())
          .onController()
          .needsOnCluster(ADMIN)
          .auditedIf(request -> !request.getDryRun())
          .harmfulIfLate();

  public static final Operation<ListLossesRequest, ListLossesResponse> LIST_LOSSES =
      define(
              "ListLosses",
              ListLossesRequest.getDefaultInstance(),
              ListLossesResponse.getDefaultInstance())
          .here()
          .needsOnCluster(READ)
          .onlyReads();

  /** It finds its records by a quarantine's id, whichever topic the request names. */
  public static final Operation<ReadLossesRequest, ReadLossesResponse> READ_LOSSES =
      define(
              "ReadLosses",
              ReadLossesRequest.getDefaultInstance(),
              ReadLossesResponse.getDefaultInstance())
          .here()
          .needsOnCluster(ADMIN)
          .onlyReads();

  public static final Operation<SkipDamagedRequest, SkipDamagedResponse> SKIP_DAMAGED =
      define(
              "SkipDamaged",
              SkipDamagedRequest.getDefaultInstance(),
              SkipDamagedResponse.getDefaultInstance())
          .here()
          .needsOnCluster(ADMIN)
          .auditedIf(request -> !request.getDryRun())
          .harmlessIfLate();

  public static final Operation<RecoverClusterRequest, RecoverClusterResponse> RECOVER_CLUSTER =
      define(
              "RecoverCluster",
              RecoverClusterRequest.getDefaultInstance(),
              RecoverClusterResponse.getDefaultInstance())
          .hereWithoutMetadata()
          .needsOnCluster(ADMIN)
          .auditedIf(request -> !request.getDryRun())
          .harmlessIfLate();

  public static final Operation<ReassignRequest, ReassignResponse> REASSIGN =
      define(
              "Reassign",
              ReassignRequest.getDefaultInstance(),
              ReassignResponse.getDefaultInstance())
          .onController()
          .needsOnCluster(ADMIN)
          .audited()
          .harmfulIfLate();

  public static final Operation<DecommissionRequest, DecommissionResponse> DECOMMISSION =
      define(
              "Decommission",
              DecommissionRequest.getDefaultInstance(),
              DecommissionResponse.getDefaultInstance())
          .onController()
          .needsOnCluster(ADMIN)
          .audited()
          .harmfulIfLate();

  public static final Operation<RebalanceRequest, RebalanceResponse> REBALANCE =
      define(
              "Rebalance",
              RebalanceRequest.getDefaultInstance(),
              RebalanceResponse.getDefaultInstance())
          .onController()
          .needsOnCluster(ADMIN)
          .auditedIf(request -> !request.getDryRun())
          .harmfulIfLate();

  /** Answered beside the node rather than by it, because it opens connections. */
  public static final Operation<DoctorRequest, DoctorResponse> DOCTOR =
      define("Doctor", DoctorRequest.getDefaultInstance(), DoctorResponse.getDefaultInstance())
          .besideTheNode()
          .needsOnCluster(READ)
          .unaudited()
          .harmlessIfLate();

  /** For the metrics page; it has no gRPC method. */
  public static final Operation<Done, NodeCounts> COUNTS =
      define("Counts", Done.getDefaultInstance(), NodeCounts.getDefaultInstance())
          .hereWithoutMetadata()
          .needsOnCluster(READ)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<ScrubRequest, ScrubStatus> SCRUB =
      define("Scrub", ScrubRequest.getDefaultInstance(), ScrubStatus.getDefaultInstance())
          .here()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<DescribeScrubRequest, ScrubStatus> DESCRIBE_SCRUB =
      define(
              "DescribeScrub",
              DescribeScrubRequest.getDefaultInstance(),
              ScrubStatus.getDefaultInstance())
          .here()
          .needsOnCluster(READ)
          .onlyReads();

  public static final Operation<PartitionRead, ReadResult> READ_BATCHES =
      define("ReadBatches", PartitionRead.getDefaultInstance(), ReadResult.getDefaultInstance())
          .here()
          .checkedBy(
              (permit, request) -> {
                // It is routed by the name and read by the id, so both count.
                permit.require(READ, TOPIC, request.getTopic());
                return permit.checkTopic(READ, request.getTopic(), request.getTopicId());
              })
          .onlyReads();

  public static final Operation<RestoreBatchesRequest, RestoreBatchesResponse> RESTORE_BATCHES =
      define(
              "RestoreBatches",
              RestoreBatchesRequest.getDefaultInstance(),
              RestoreBatchesResponse.getDefaultInstance())
          .here()
          .needs(ADMIN, TOPIC, RestoreBatchesRequest::getTopic)
          .auditedIf(request -> request.getExpectedEndOffset() <= request.getStartOffset())
          .harmlessIfLate();

  /** This and the next four are answered beside the node, so that no password reaches it. */
  public static final Operation<CreateUserRequest, CreateUserResponse> CREATE_USER =
      define(
              "CreateUser",
              CreateUserRequest.getDefaultInstance(),
              CreateUserResponse.getDefaultInstance())
          .besideTheNode()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<DeleteUserRequest, DeleteUserResponse> DELETE_USER =
      define(
              "DeleteUser",
              DeleteUserRequest.getDefaultInstance(),
              DeleteUserResponse.getDefaultInstance())
          .besideTheNode()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<ChangeRightsRequest, ChangeRightsResponse> GRANT_RIGHTS =
      define(
              "GrantRights",
              ChangeRightsRequest.getDefaultInstance(),
              ChangeRightsResponse.getDefaultInstance())
          .besideTheNode()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<ChangeRightsRequest, ChangeRightsResponse> REVOKE_RIGHTS =
      define(
              "RevokeRights",
              ChangeRightsRequest.getDefaultInstance(),
              ChangeRightsResponse.getDefaultInstance())
          .besideTheNode()
          .needsOnCluster(ADMIN)
          .audited()
          .harmlessIfLate();

  public static final Operation<ListUsersRequest, ListUsersResponse> LIST_USERS =
      define(
              "ListUsers",
              ListUsersRequest.getDefaultInstance(),
              ListUsersResponse.getDefaultInstance())
          .besideTheNode()
          .needsOnCluster(ADMIN)
          .onlyReads();

  static final ImmutableList<Operation<?, ?>> ALL = ImmutableList.copyOf(DEFINED);

  private AdminOperations() {}

  private static <Q extends Message, R extends Message> Definition<Q, R> define(
      String name, Q request, R response) {
    return new Definition<>(name, request, response, DEFINED);
  }
}
