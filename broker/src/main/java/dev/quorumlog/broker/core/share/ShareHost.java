package dev.quorumlog.broker.core.share;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Directory;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.internal.RewoundGroupsRequest;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.Refusal;

/** What the coordinator of share groups needs of its node. */
public record ShareHost(Services services, Router router) {
  ClusterMetadata metadata() {
    return services.metadata();
  }

  long nowMillis() {
    return services.nowMillis();
  }

  long wallMillis() {
    return services.env().clock().wallMillis();
  }

  boolean hasLeader(GroupId log) {
    return services.directory().leaderOf(log) >= 0;
  }

  /** That of the latest leader that this node has heard of; -1 during an election. */
  long leaderEpoch(GroupId log) {
    Directory.Listing listing = services.directory().get(log);
    return listing == null || listing.leader() < 0 ? -1 : listing.term();
  }

  /** Names a group in the loss report of the partition's latest override, if the controller can. */
  void reportRewound(ShareKey key) {
    var request =
        RewoundGroupsRequest.newBuilder()
            .setGroup(key.log().toName())
            .setGeneration(metadata().partition(key.log()).getGeneration())
            .addGroups(key.group());
    router.callController(PeerOperations.REWOUND_GROUPS, request.build(), Reply.ignored());
  }

  /** Stands for the epoch of an offset that came from no batch: only a later override ends it. */
  int epochOfGeneration(GroupId log) {
    return (int) (Terms.firstOf(metadata().partition(log).getGeneration() + 1) - 1);
  }

  /** Calls a partition's leader, which may be this node. */
  <Q extends Message, R extends Message> void callLeader(
      GroupId log, Operation<Q, R> operation, Q request, Reply<R> reply) {
    Refusal leaderless =
        Refusals.of(ErrorCode.LEADER_NOT_AVAILABLE, metadata().label(log) + " has no leader.");
    router.callLeader(log, operation, request, ShareLimits.CALL_MILLIS, leaderless, reply);
  }

  /** Starts a read for a group. */
  PartitionRead.Builder read(String group, GroupId log) {
    return PartitionRead.newBuilder()
        .setTopicId(log.topic())
        .setPartition(log.partition())
        .setIsolation(isolation(group));
  }

  Isolation isolation(String group) {
    return metadata().settings(group).readsCommitted()
        ? Isolation.READ_COMMITTED
        : Isolation.READ_UNCOMMITTED;
  }
}
