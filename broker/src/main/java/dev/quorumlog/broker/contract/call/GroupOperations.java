package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.DELETE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Resource.GROUP;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;

import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.DeleteGroupRequest;
import dev.quorumlog.v1.DeleteGroupResponse;
import dev.quorumlog.v1.DeleteOffsetsRequest;
import dev.quorumlog.v1.DeleteOffsetsResponse;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.HeartbeatResponse;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.LeaveGroupResponse;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.SyncGroupRequest;
import dev.quorumlog.v1.SyncGroupResponse;

/** The calls about consumer groups, as in {@code groups.proto}, which says what each means. */
public final class GroupOperations {
  static final Subject ALL = new Subject();

  public static final Operation<MemberHeartbeatRequest, MemberHeartbeatResponse> MEMBER_HEARTBEAT =
      ALL.define(GroupsGrpc.getMemberHeartbeatMethod())
          .sinceFormat(2)
          .onCoordinator(
              MemberHeartbeatRequest::getGroup, MemberHeartbeatRequest::getCoordinatorOnly)
          .filteredBy(
              (permit, request, next) -> {
                permit.require(READ, GROUP, request.getGroup());
                request
                    .getTopics()
                    .getNamesList()
                    .forEach(topic -> permit.require(DESCRIBE, TOPIC, topic));
                return next.apply(request);
              })
          .unaudited()
          .harmfulIfLate();

  public static final Operation<JoinGroupRequest, JoinGroupResponse> JOIN_GROUP =
      ALL.define(GroupsGrpc.getJoinGroupMethod())
          .onCoordinator(JoinGroupRequest::getGroup)
          .needs(READ, GROUP, JoinGroupRequest::getGroup)
          .unaudited()
          .harmfulIfLate();

  public static final Operation<SyncGroupRequest, SyncGroupResponse> SYNC_GROUP =
      ALL.define(GroupsGrpc.getSyncGroupMethod())
          .onCoordinator(SyncGroupRequest::getGroup)
          .needs(READ, GROUP, SyncGroupRequest::getGroup)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<HeartbeatRequest, HeartbeatResponse> HEARTBEAT =
      ALL.define(GroupsGrpc.getHeartbeatMethod())
          .onCoordinator(HeartbeatRequest::getGroup, HeartbeatRequest::getCoordinatorOnly)
          .needs(READ, GROUP, HeartbeatRequest::getGroup)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<LeaveGroupRequest, LeaveGroupResponse> LEAVE_GROUP =
      ALL.define(GroupsGrpc.getLeaveGroupMethod())
          .onCoordinator(LeaveGroupRequest::getGroup)
          .needs(READ, GROUP, LeaveGroupRequest::getGroup)
          .auditedByItemIf(GroupOperations::isByOperator, LeaveGroupResponse::getResultsList)
          .harmfulIfLate();

  public static final Operation<CommitOffsetsRequest, CommitOffsetsResponse> COMMIT_OFFSETS =
      ALL.define(GroupsGrpc.getCommitOffsetsMethod())
          .onCoordinator(CommitOffsetsRequest::getGroup, CommitOffsetsRequest::getCoordinatorOnly)
          .filteredBy(ItemRules::commitOffsets)
          .auditedByItemIf(GroupOperations::isFromOutside, CommitOffsetsResponse::getResultsList)
          .harmfulIfLate();

  public static final Operation<FetchOffsetsRequest, FetchOffsetsResponse> FETCH_OFFSETS =
      ALL.define(GroupsGrpc.getFetchOffsetsMethod())
          .onCoordinator(FetchOffsetsRequest::getGroup)
          .filteredBy(ItemRules::fetchOffsets)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<DeleteOffsetsRequest, DeleteOffsetsResponse> DELETE_OFFSETS =
      ALL.define(GroupsGrpc.getDeleteOffsetsMethod())
          .onCoordinator(DeleteOffsetsRequest::getGroup)
          .filteredBy(ItemRules::deleteOffsets)
          .auditedByItemIf(request -> true, DeleteOffsetsResponse::getResultsList)
          .harmfulIfLate();

  public static final Operation<DescribeGroupRequest, DescribeGroupResponse> DESCRIBE_GROUP =
      ALL.define(GroupsGrpc.getDescribeGroupMethod())
          .onCoordinator(DescribeGroupRequest::getGroup)
          .filteredBy(ItemRules::describeGroup)
          .onlyReads();

  public static final Operation<DeleteGroupRequest, DeleteGroupResponse> DELETE_GROUP =
      ALL.define(GroupsGrpc.getDeleteGroupMethod())
          .onCoordinator(DeleteGroupRequest::getGroup)
          .needs(DELETE, GROUP, DeleteGroupRequest::getGroup)
          .audited()
          .harmfulIfLate();

  public static final Operation<ListGroupsRequest, ListGroupsResponse> LIST_GROUPS =
      ALL.define(GroupsGrpc.getListGroupsMethod())
          .here()
          .filteredBy(ItemRules::listGroups)
          .onlyReads();

  private GroupOperations() {}

  /** A member knows its own id. An operator names a static member, or several members. */
  private static boolean isByOperator(LeaveGroupRequest leave) {
    return leave.getMembersCount() > 1
        || leave.getMembersList().stream().anyMatch(member -> member.getMemberId().isEmpty());
  }

  private static boolean isFromOutside(CommitOffsetsRequest commit) {
    return commit.getMember().getMemberId().isEmpty() && commit.getOffsetsCount() > 0;
  }
}
