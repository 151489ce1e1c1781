package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.core.coordinator.CoordinatorCalls;
import dev.quorumlog.broker.core.coordinator.CoordinatorErrors;
import dev.quorumlog.broker.core.coordinator.CoordinatorRuntime;
import dev.quorumlog.broker.core.coordinator.Term;

/** The coordinator of one offsets partition's groups: its state, and the rule for each call. */
public final class GroupCoordinator {
  public static final CoordinatorErrors ERRORS =
      CoordinatorErrors.forClients("group", "offsets partition");

  private GroupCoordinator() {}

  public static CoordinatorRuntime create(GroupContext context, DeliveryState deliveries) {
    GroupRows rows = new GroupRows(deliveries);
    return new CoordinatorRuntime(
        rows, ERRORS, context::nowMillis, term -> lead(context, rows, term));
  }

  private static void lead(GroupContext context, GroupRows rows, Term term) {
    LiveGroups groups = new LiveGroups(context, term);
    Rewinds rewinds = new Rewinds(context, rows, term, groups);
    OffsetCleanup cleanup = new OffsetCleanup(context, rows, term, groups, rewinds);
    MemberCalls members = new MemberCalls(context, groups);
    CommitCalls commits = new CommitCalls(context, rows, term, groups);
    CoordinatorCalls calls = new CoordinatorCalls(term, context::refreshMetadata);
    DeliveryState.Leading deliveries =
        rows.deliveries().lead(term, calls, new ShareMembers(rows, groups));
    OperatorCalls operators = new OperatorCalls(context, rows, term, groups, deliveries);
    new StagedOffsets(context, rows, term, calls, commits).register();
    calls
        .on(GroupOperations.JOIN_GROUP, new JoinCalls(context, groups)::join)
        .on(GroupOperations.MEMBER_HEARTBEAT, new HeartbeatCalls(context, rows, groups)::heartbeat)
        .on(GroupOperations.SYNC_GROUP, members::sync)
        .on(GroupOperations.HEARTBEAT, members::heartbeat)
        .on(GroupOperations.LEAVE_GROUP, members::leave)
        .on(GroupOperations.DESCRIBE_GROUP, operators::describe)
        .on(PeerOperations.LIST_HOSTED_GROUPS, (request, reply) -> reply.done(operators.list()))
        .onRead(GroupOperations.FETCH_OFFSETS, new FetchCalls(context, rows, rewinds)::fetch)
        .onWrite(GroupOperations.COMMIT_OFFSETS, commits::namesUnknownPartition, commits::commit)
        .onWrite(GroupOperations.DELETE_OFFSETS, always -> true, operators::deleteOffsets)
        .onWrite(
            GroupOperations.DELETE_GROUP,
            never -> false,
            (request, current) -> operators.deleteGroup(request.getGroup()));
    term.onApplied(cleanup::applied);
    term.onTick(cleanup::tick);
    term.onTick(rewinds::tick);
    term.onEnd(() -> groups.all().forEach(group -> group.retire(ERRORS.notLeader())));
    groups.load(rows);
  }
}
