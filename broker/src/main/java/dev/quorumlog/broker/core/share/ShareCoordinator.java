package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.contract.call.SharePeerOperations;
import dev.quorumlog.broker.core.coordinator.CoordinatorCalls;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.group.DeliveryState;
import dev.quorumlog.broker.core.group.GroupCoordinator;
import dev.quorumlog.broker.core.group.ShareMembers;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.TreeSet;

/** The rules for share groups' records, in one term of an offsets partition's coordinator. */
final class ShareCoordinator implements DeliveryState.Leading {
  private final SharePartitions partitions;
  private final ShareMembers members;
  private int openCalls;

  ShareCoordinator(SharePartitions partitions, CoordinatorCalls calls, ShareMembers members) {
    this.members = members;
    this.partitions = partitions;
    Term term = partitions.term;
    ShareOffsets offsets = new ShareOffsets(partitions, members);
    calls
        .onWithOwnProof(SharePeerOperations.ACQUIRE, this::acquire)
        .on(ShareOperations.DESCRIBE_OFFSETS, offsets::describe)
        .on(ShareOperations.ALTER_OFFSETS, offsets::alter)
        .on(ShareOperations.DELETE_OFFSETS, offsets::delete)
        .onRead(ShareOperations.LIST_GIVEN_UP, offsets::listGivenUp);
    term.onTick(partitions::tick);
    term.onEnd(
        () -> {
          for (SharePartition partition : partitions.awake()) {
            List.copyOf(partition.waiters)
                .forEach(waiter -> waiter.abandon(GroupCoordinator.ERRORS.notLeader()));
          }
        });
  }

  @Override
  public List<Row> forget(String group) {
    List<Row> rows = new ArrayList<>();
    for (SharePartition partition : partitions.of(group)) {
      partition.forget();
      rows.addAll(partition.progress.rows());
    }
    return rows;
  }

  private void acquire(AcquireRequest request, Reply<AcquireResponse> reply) {
    ShareLimits.checkCount("partitions in the call", request.getWantedCount());
    Collection<String> topics = members.keepAlive(request.getGroup(), request.getMemberId());
    if (request.getSubscriptionCount() > 0
        && !new TreeSet<>(topics).equals(new TreeSet<>(request.getSubscriptionList()))) {
      throw new RefusedException(ErrorCode.UNKNOWN_MEMBER_ID, "The member must join first.");
    }
    members.require(request.getGroup());
    if (openCalls >= Term.MAX_WAITING_CALLS && request.getWantedCount() > 0) {
      throw new RefusedException(
          ErrorCode.COORDINATOR_NOT_AVAILABLE,
          openCalls + " workers wait at this coordinator, which is its limit. Try again.");
    }
    openCalls++;
    new Acquisition(partitions, members, request, reply.andThen(() -> openCalls--)).start();
  }
}
