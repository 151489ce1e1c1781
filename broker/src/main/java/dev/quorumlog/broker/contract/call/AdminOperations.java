package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALTER;
import static dev.quorumlog.v1.AclRule.Operation.ALTER_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.DELETE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;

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
import dev.quorumlog.v1.DescribeControllerRequest;
import dev.quorumlog.v1.DescribeControllerResponse;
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
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.RestoreBatchesResponse;
import dev.quorumlog.v1.ScrubRequest;
import dev.quorumlog.v1.ScrubStatus;
import dev.quorumlog.v1.SkipDamagedRequest;
import dev.quorumlog.v1.SkipDamagedResponse;
import org.jspecify.annotations.Nullable;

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
          .checkedBy(AdminOperations::checkAlteration)
          .auditedIf(request -> !request.getValidateOnly())
          .harmfulIfLate();

  public static final Operation<DeleteTopicRequest, DeleteTopicResponse> DELETE_TOPIC =
      ALL.define(AdminGrpc.getDeleteTopicMethod())
          .onController()
          .checkedBy(
              (permit, request) ->
                  permit.rights().allowOnCluster(DELETE)
                      ? null
                      : permit.checkTopic(DELETE, request.getName(), request.getId()))
          .audited()
          .harmfulIfLate();

  public static final Operation<DeleteRecordsRequest, DeleteRecordsResponse> DELETE_RECORDS =
      ALL.define(AdminGrpc.getDeleteRecordsMethod())
          .here()
          .needs(DELETE, TOPIC, DeleteRecordsRequest::getTopic)
          .audited()
          .harmlessIfLate();

  public static final Operation<DescribeSettingsRequest, DescribeSettingsResponse>
      DESCRIBE_SETTINGS =
          ALL.define(AdminGrpc.getDescribeSettingsMethod())
              .here()
              .checkedBy(
                  (permit, request) ->
                      request.getTopic().isEmpty()
                          ? permit.checkCluster(DESCRIBE_CONFIGS)
                          : permit.check(DESCRIBE_CONFIGS, TOPIC, request.getTopic()))
              .onlyReads();

  public static final Operation<AlterClusterSettingsRequest, AlterClusterSettingsResponse>
      ALTER_CLUSTER_SETTINGS =
          ALL.define(AdminGrpc.getAlterClusterSettingsMethod())
              .onController()
              .checkedBy(ShareRules::checkClusterSettings)
              .auditedIf(request -> !request.getValidateOnly())
              .harmfulIfLate();

  public static final Operation<ClusterStatusRequest, ClusterStatusResponse> CLUSTER_STATUS =
      ALL.define(AdminGrpc.getClusterStatusMethod())
          .here()
          .needsOnCluster(DESCRIBE)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<DescribeReplicasRequest, DescribeReplicasResponse>
      DESCRIBE_REPLICAS =
          ALL.define(AdminGrpc.getDescribeReplicasMethod())
              .here()
              .needsOnCluster(DESCRIBE)
              .onlyReads();

  public static final Operation<ElectPreferredRequest, ElectPreferredResponse> ELECT_PREFERRED =
      ALL.define(AdminGrpc.getElectPreferredMethod())
          .here()
          .needsOnCluster(ALTER)
          .audited()
          .harmlessIfLate();

  public static final Operation<ElectUncleanRequest, ElectUncleanResponse> ELECT_UNCLEAN =
      ALL.define(AdminGrpc.getElectUncleanMethod())
          .onController()
          .needsOnCluster(ALTER)
          .auditedIf(request -> !request.getDryRun())
          .harmfulIfLate();

  public static final Operation<ListLossesRequest, ListLossesResponse> LIST_LOSSES =
      ALL.define(AdminGrpc.getListLossesMethod()).here().needsOnCluster(DESCRIBE).onlyReads();

  /** It finds its records by a quarantine's id, whichever topic the request names. */
  public static final Operation<ReadLossesRequest, ReadLossesResponse> READ_LOSSES =
      ALL.define(AdminGrpc.getReadLossesMethod()).here().needsOnCluster(ALTER).onlyReads();

  public static final Operation<SkipDamagedRequest, SkipDamagedResponse> SKIP_DAMAGED =
      ALL.define(AdminGrpc.getSkipDamagedMethod())
          .here()
          .needsOnCluster(ALTER)
          .auditedIf(request -> !request.getDryRun())
          .harmlessIfLate();

  public static final Operation<RecoverClusterRequest, RecoverClusterResponse> RECOVER_CLUSTER =
      ALL.define(AdminGrpc.getRecoverClusterMethod())
          .hereWithoutMetadata()
          .needsOnCluster(ALTER)
          .auditedIf(request -> !request.getDryRun())
          .harmlessIfLate();

  public static final Operation<ReassignRequest, ReassignResponse> REASSIGN =
      ALL.define(AdminGrpc.getReassignMethod())
          .onController()
          .needsOnCluster(ALTER)
          .audited()
          .harmfulIfLate();

  public static final Operation<DecommissionRequest, DecommissionResponse> DECOMMISSION =
      ALL.define(AdminGrpc.getDecommissionMethod())
          .onController()
          .needsOnCluster(ALTER)
          .audited()
          .harmfulIfLate();

  public static final Operation<RebalanceRequest, RebalanceResponse> REBALANCE =
      ALL.define(AdminGrpc.getRebalanceMethod())
          .onController()
          .needsOnCluster(ALTER)
          .auditedIf(request -> !request.getDryRun())
          .harmfulIfLate();

  /** Answered beside the node rather than by it, because it opens connections. */
  public static final Operation<DoctorRequest, DoctorResponse> DOCTOR =
      ALL.define(AdminGrpc.getDoctorMethod())
          .besideTheNode()
          .needsOnCluster(DESCRIBE)
          .unaudited()
          .harmlessIfLate();

  /** For the metrics page; it has no gRPC method. */
  public static final Operation<Done, NodeCounts> COUNTS =
      ALL.define("Counts", Done.getDefaultInstance(), NodeCounts.getDefaultInstance())
          .hereWithoutMetadata()
          .needsOnCluster(DESCRIBE)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<ScrubRequest, ScrubStatus> SCRUB =
      ALL.define(AdminGrpc.getScrubMethod())
          .here()
          .needsOnCluster(ALTER)
          .audited()
          .harmlessIfLate();

  public static final Operation<DescribeScrubRequest, ScrubStatus> DESCRIBE_SCRUB =
      ALL.define(AdminGrpc.getDescribeScrubMethod()).here().needsOnCluster(DESCRIBE).onlyReads();

  public static final Operation<DescribeControllerRequest, DescribeControllerResponse>
      DESCRIBE_CONTROLLER =
          ALL.define(AdminGrpc.getDescribeControllerMethod())
              .sinceFormat(2)
              .onController()
              .needsOnCluster(DESCRIBE)
              .onlyReads();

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
          .checkedBy(
              (permit, request) -> {
                // It also moves the log's start.
                permit.require(DELETE, TOPIC, request.getTopic());
                return permit.check(WRITE, TOPIC, request.getTopic());
              })
          .auditedIf(CopyOperations::isNotable)
          .harmlessIfLate();

  /** This and the next four are answered beside the node, so that no password reaches it. */
  public static final Operation<CreateUserRequest, CreateUserResponse> CREATE_USER =
      ALL.define(AdminGrpc.getCreateUserMethod())
          .besideTheNode()
          .needsOnCluster(ALTER)
          .audited()
          .harmlessIfLate();

  public static final Operation<DeleteUserRequest, DeleteUserResponse> DELETE_USER =
      ALL.define(AdminGrpc.getDeleteUserMethod())
          .besideTheNode()
          .needsOnCluster(ALTER)
          .audited()
          .harmlessIfLate();

  public static final Operation<ChangeRightsRequest, ChangeRightsResponse> GRANT_RIGHTS =
      ALL.define(AdminGrpc.getGrantRightsMethod())
          .besideTheNode()
          .needsOnCluster(ALTER)
          .audited()
          .harmlessIfLate();

  public static final Operation<ChangeRightsRequest, ChangeRightsResponse> REVOKE_RIGHTS =
      ALL.define(AdminGrpc.getRevokeRightsMethod())
          .besideTheNode()
          .needsOnCluster(ALTER)
          .audited()
          .harmlessIfLate();

  public static final Operation<ListUsersRequest, ListUsersResponse> LIST_USERS =
      ALL.define(AdminGrpc.getListUsersMethod()).besideTheNode().needsOnCluster(ALTER).onlyReads();

  private AdminOperations() {}

  /** As in Kafka, partitions and settings take different rights. Replicas count as partitions. */
  private static @Nullable Refusal checkAlteration(Permit permit, AlterTopicRequest request) {
    boolean reshapes =
        request.hasPartitions()
            || request.hasReplicationFactor()
            || request.getAssignmentCount() > 0;
    if (reshapes) {
      permit.require(ALTER, TOPIC, request.getName());
    }
    return !reshapes || request.getSetCount() + request.getUnsetCount() > 0 || request.getReplace()
        ? permit.check(ALTER_CONFIGS, TOPIC, request.getName())
        : null;
  }
}
