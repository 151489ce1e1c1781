package dev.quorumlog.broker.contract.call;

import com.google.common.collect.ImmutableList;
import dev.quorumlog.broker.contract.call.Operation.Route;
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
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreateTopicsResponse;
import dev.quorumlog.v1.CreateUserRequest;
import dev.quorumlog.v1.CreateUserResponse;
import dev.quorumlog.v1.DecommissionRequest;
import dev.quorumlog.v1.DecommissionResponse;
import dev.quorumlog.v1.DeleteGroupRequest;
import dev.quorumlog.v1.DeleteGroupResponse;
import dev.quorumlog.v1.DeleteOffsetsRequest;
import dev.quorumlog.v1.DeleteOffsetsResponse;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DeleteRecordsResponse;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.DeleteTopicResponse;
import dev.quorumlog.v1.DeleteUserRequest;
import dev.quorumlog.v1.DeleteUserResponse;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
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
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.HeartbeatResponse;
import dev.quorumlog.v1.InitProducerRequest;
import dev.quorumlog.v1.InitProducerResponse;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.LeaveGroupResponse;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.ListLossesResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.ListUsersRequest;
import dev.quorumlog.v1.ListUsersResponse;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadLossesRequest;
import dev.quorumlog.v1.ReadLossesResponse;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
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
import dev.quorumlog.v1.SyncGroupRequest;
import dev.quorumlog.v1.SyncGroupResponse;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;

/** The calls that listeners make. The {@code quorumlog.v1} files say what each means. */
public final class Operations {
  /** Reads from this node's replicas alone. */
  public static final Operation<ReadRequest, ReadResponse> FETCH_BATCHES =
      new Operation<>(
          "FetchBatches",
          Route.HERE,
          ReadRequest.getDefaultInstance(),
          ReadResponse.getDefaultInstance());

  /** Writes unchecked batches to this node's replicas alone, for a node that forwards. */
  public static final Operation<WriteRequest, WriteResponse> WRITE =
      new Operation<>(
          "Write",
          Route.HERE,
          WriteRequest.getDefaultInstance(),
          WriteResponse.getDefaultInstance());

  /** Asks this node's replicas alone. */
  public static final Operation<ListOffsetsRequest, ListOffsetsResponse> LIST_OFFSETS =
      new Operation<>(
          "ListOffsets",
          Route.HERE,
          ListOffsetsRequest.getDefaultInstance(),
          ListOffsetsResponse.getDefaultInstance());

  public static final Operation<MetadataRequest, MetadataResponse> METADATA =
      new Operation<>(
          "Metadata",
          Route.HERE,
          MetadataRequest.getDefaultInstance(),
          MetadataResponse.getDefaultInstance());

  public static final Operation<InitProducerRequest, InitProducerResponse> INIT_PRODUCER =
      new Operation<>(
          "InitProducer",
          Route.HERE,
          InitProducerRequest.getDefaultInstance(),
          InitProducerResponse.getDefaultInstance());

  public static final Operation<DeleteRecordsRequest, DeleteRecordsResponse> DELETE_RECORDS =
      new Operation<>(
          "DeleteRecords",
          Route.HERE,
          DeleteRecordsRequest.getDefaultInstance(),
          DeleteRecordsResponse.getDefaultInstance());

  public static final Operation<DescribeSettingsRequest, DescribeSettingsResponse>
      DESCRIBE_SETTINGS =
          new Operation<>(
              "DescribeSettings",
              Route.HERE,
              DescribeSettingsRequest.getDefaultInstance(),
              DescribeSettingsResponse.getDefaultInstance());

  public static final Operation<ClusterStatusRequest, ClusterStatusResponse> CLUSTER_STATUS =
      new Operation<>(
          "ClusterStatus",
          Route.HERE,
          ClusterStatusRequest.getDefaultInstance(),
          ClusterStatusResponse.getDefaultInstance());

  public static final Operation<DescribeReplicasRequest, DescribeReplicasResponse>
      DESCRIBE_REPLICAS =
          new Operation<>(
              "DescribeReplicas",
              Route.HERE,
              DescribeReplicasRequest.getDefaultInstance(),
              DescribeReplicasResponse.getDefaultInstance());

  public static final Operation<ScrubRequest, ScrubStatus> SCRUB =
      new Operation<>(
          "Scrub", Route.HERE, ScrubRequest.getDefaultInstance(), ScrubStatus.getDefaultInstance());

  public static final Operation<DescribeScrubRequest, ScrubStatus> DESCRIBE_SCRUB =
      new Operation<>(
          "DescribeScrub",
          Route.HERE,
          DescribeScrubRequest.getDefaultInstance(),
          ScrubStatus.getDefaultInstance());

  public static final Operation<ElectPreferredRequest, ElectPreferredResponse> ELECT_PREFERRED =
      new Operation<>(
          "ElectPreferred",
          Route.HERE,
          ElectPreferredRequest.getDefaultInstance(),
          ElectPreferredResponse.getDefaultInstance());

  public static final Operation<SkipDamagedRequest, SkipDamagedResponse> SKIP_DAMAGED =
      new Operation<>(
          "SkipDamaged",
          Route.HERE,
          SkipDamagedRequest.getDefaultInstance(),
          SkipDamagedResponse.getDefaultInstance());

  public static final Operation<ListLossesRequest, ListLossesResponse> LIST_LOSSES =
      new Operation<>(
          "ListLosses",
          Route.HERE,
          ListLossesRequest.getDefaultInstance(),
          ListLossesResponse.getDefaultInstance());

  public static final Operation<ReadLossesRequest, ReadLossesResponse> READ_LOSSES =
      new Operation<>(
          "ReadLosses",
          Route.HERE,
          ReadLossesRequest.getDefaultInstance(),
          ReadLossesResponse.getDefaultInstance());

  public static final Operation<RecoverClusterRequest, RecoverClusterResponse> RECOVER_CLUSTER =
      new Operation<>(
          "RecoverCluster",
          Route.HERE,
          RecoverClusterRequest.getDefaultInstance(),
          RecoverClusterResponse.getDefaultInstance());

  public static final Operation<ListGroupsRequest, ListGroupsResponse> LIST_GROUPS =
      new Operation<>(
          "ListGroups",
          Route.HERE,
          ListGroupsRequest.getDefaultInstance(),
          ListGroupsResponse.getDefaultInstance());

  public static final Operation<CreateTopicsRequest, CreateTopicsResponse> CREATE_TOPICS =
      new Operation<>(
          "CreateTopics",
          Route.CONTROLLER,
          CreateTopicsRequest.getDefaultInstance(),
          CreateTopicsResponse.getDefaultInstance());

  public static final Operation<AlterTopicRequest, AlterTopicResponse> ALTER_TOPIC =
      new Operation<>(
          "AlterTopic",
          Route.CONTROLLER,
          AlterTopicRequest.getDefaultInstance(),
          AlterTopicResponse.getDefaultInstance());

  public static final Operation<DeleteTopicRequest, DeleteTopicResponse> DELETE_TOPIC =
      new Operation<>(
          "DeleteTopic",
          Route.CONTROLLER,
          DeleteTopicRequest.getDefaultInstance(),
          DeleteTopicResponse.getDefaultInstance());

  public static final Operation<AlterClusterSettingsRequest, AlterClusterSettingsResponse>
      ALTER_CLUSTER_SETTINGS =
          new Operation<>(
              "AlterClusterSettings",
              Route.CONTROLLER,
              AlterClusterSettingsRequest.getDefaultInstance(),
              AlterClusterSettingsResponse.getDefaultInstance());

  public static final Operation<ElectUncleanRequest, ElectUncleanResponse> ELECT_UNCLEAN =
      new Operation<>(
          "ElectUnclean",
          Route.CONTROLLER,
          ElectUncleanRequest.getDefaultInstance(),
          ElectUncleanResponse.getDefaultInstance());

  public static final Operation<ReassignRequest, ReassignResponse> REASSIGN =
      new Operation<>(
          "Reassign",
          Route.CONTROLLER,
          ReassignRequest.getDefaultInstance(),
          ReassignResponse.getDefaultInstance());

  public static final Operation<DecommissionRequest, DecommissionResponse> DECOMMISSION =
      new Operation<>(
          "Decommission",
          Route.CONTROLLER,
          DecommissionRequest.getDefaultInstance(),
          DecommissionResponse.getDefaultInstance());

  public static final Operation<RebalanceRequest, RebalanceResponse> REBALANCE =
      new Operation<>(
          "Rebalance",
          Route.CONTROLLER,
          RebalanceRequest.getDefaultInstance(),
          RebalanceResponse.getDefaultInstance());

  public static final Operation<JoinGroupRequest, JoinGroupResponse> JOIN_GROUP =
      new Operation<>(
          "JoinGroup",
          Route.COORDINATOR,
          JoinGroupRequest.getDefaultInstance(),
          JoinGroupResponse.getDefaultInstance());

  public static final Operation<SyncGroupRequest, SyncGroupResponse> SYNC_GROUP =
      new Operation<>(
          "SyncGroup",
          Route.COORDINATOR,
          SyncGroupRequest.getDefaultInstance(),
          SyncGroupResponse.getDefaultInstance());

  public static final Operation<HeartbeatRequest, HeartbeatResponse> HEARTBEAT =
      new Operation<>(
          "Heartbeat",
          Route.COORDINATOR,
          HeartbeatRequest.getDefaultInstance(),
          HeartbeatResponse.getDefaultInstance());

  public static final Operation<LeaveGroupRequest, LeaveGroupResponse> LEAVE_GROUP =
      new Operation<>(
          "LeaveGroup",
          Route.COORDINATOR,
          LeaveGroupRequest.getDefaultInstance(),
          LeaveGroupResponse.getDefaultInstance());

  public static final Operation<CommitOffsetsRequest, CommitOffsetsResponse> COMMIT_OFFSETS =
      new Operation<>(
          "CommitOffsets",
          Route.COORDINATOR,
          CommitOffsetsRequest.getDefaultInstance(),
          CommitOffsetsResponse.getDefaultInstance());

  public static final Operation<FetchOffsetsRequest, FetchOffsetsResponse> FETCH_OFFSETS =
      new Operation<>(
          "FetchOffsets",
          Route.COORDINATOR,
          FetchOffsetsRequest.getDefaultInstance(),
          FetchOffsetsResponse.getDefaultInstance());

  public static final Operation<DeleteOffsetsRequest, DeleteOffsetsResponse> DELETE_OFFSETS =
      new Operation<>(
          "DeleteOffsets",
          Route.COORDINATOR,
          DeleteOffsetsRequest.getDefaultInstance(),
          DeleteOffsetsResponse.getDefaultInstance());

  public static final Operation<DescribeGroupRequest, DescribeGroupResponse> DESCRIBE_GROUP =
      new Operation<>(
          "DescribeGroup",
          Route.COORDINATOR,
          DescribeGroupRequest.getDefaultInstance(),
          DescribeGroupResponse.getDefaultInstance());

  public static final Operation<DeleteGroupRequest, DeleteGroupResponse> DELETE_GROUP =
      new Operation<>(
          "DeleteGroup",
          Route.COORDINATOR,
          DeleteGroupRequest.getDefaultInstance(),
          DeleteGroupResponse.getDefaultInstance());

  /** Answered beside the node rather than by it, because it opens connections. */
  public static final Operation<DoctorRequest, DoctorResponse> DOCTOR =
      new Operation<>(
          "Doctor",
          Route.HERE,
          DoctorRequest.getDefaultInstance(),
          DoctorResponse.getDefaultInstance());

  public static final Operation<PartitionRead, ReadResult> READ_BATCHES =
      new Operation<>(
          "ReadBatches",
          Route.HERE,
          PartitionRead.getDefaultInstance(),
          ReadResult.getDefaultInstance());

  public static final Operation<RestoreBatchesRequest, RestoreBatchesResponse> RESTORE_BATCHES =
      new Operation<>(
          "RestoreBatches",
          Route.HERE,
          RestoreBatchesRequest.getDefaultInstance(),
          RestoreBatchesResponse.getDefaultInstance());

  /** For the metrics page; it has no gRPC method. */
  public static final Operation<Done, NodeCounts> COUNTS =
      new Operation<>(
          "Counts", Route.HERE, Done.getDefaultInstance(), NodeCounts.getDefaultInstance());

  /** This and the next four are answered by {@code api}, so that no password reaches the node. */
  public static final Operation<CreateUserRequest, CreateUserResponse> CREATE_USER =
      new Operation<>(
          "CreateUser",
          Route.HERE,
          CreateUserRequest.getDefaultInstance(),
          CreateUserResponse.getDefaultInstance());

  public static final Operation<DeleteUserRequest, DeleteUserResponse> DELETE_USER =
      new Operation<>(
          "DeleteUser",
          Route.HERE,
          DeleteUserRequest.getDefaultInstance(),
          DeleteUserResponse.getDefaultInstance());

  public static final Operation<ChangeRightsRequest, ChangeRightsResponse> GRANT_RIGHTS =
      new Operation<>(
          "GrantRights",
          Route.HERE,
          ChangeRightsRequest.getDefaultInstance(),
          ChangeRightsResponse.getDefaultInstance());

  public static final Operation<ChangeRightsRequest, ChangeRightsResponse> REVOKE_RIGHTS =
      new Operation<>(
          "RevokeRights",
          Route.HERE,
          ChangeRightsRequest.getDefaultInstance(),
          ChangeRightsResponse.getDefaultInstance());

  public static final Operation<ListUsersRequest, ListUsersResponse> LIST_USERS =
      new Operation<>(
          "ListUsers",
          Route.HERE,
          ListUsersRequest.getDefaultInstance(),
          ListUsersResponse.getDefaultInstance());

  public static final ImmutableList<Operation<?, ?>> ALL =
      ImmutableList.of(
          CREATE_USER,
          DELETE_USER,
          GRANT_RIGHTS,
          REVOKE_RIGHTS,
          LIST_USERS,
          DOCTOR,
          READ_BATCHES,
          RESTORE_BATCHES,
          COUNTS,
          FETCH_BATCHES,
          WRITE,
          LIST_OFFSETS,
          METADATA,
          INIT_PRODUCER,
          DELETE_RECORDS,
          DESCRIBE_SETTINGS,
          CLUSTER_STATUS,
          DESCRIBE_REPLICAS,
          SCRUB,
          DESCRIBE_SCRUB,
          ELECT_PREFERRED,
          LIST_LOSSES,
          SKIP_DAMAGED,
          READ_LOSSES,
          RECOVER_CLUSTER,
          LIST_GROUPS,
          CREATE_TOPICS,
          ALTER_TOPIC,
          DELETE_TOPIC,
          ALTER_CLUSTER_SETTINGS,
          ELECT_UNCLEAN,
          REASSIGN,
          DECOMMISSION,
          REBALANCE,
          JOIN_GROUP,
          SYNC_GROUP,
          HEARTBEAT,
          LEAVE_GROUP,
          COMMIT_OFFSETS,
          FETCH_OFFSETS,
          DELETE_OFFSETS,
          DESCRIBE_GROUP,
          DELETE_GROUP);

  private Operations() {}
}
