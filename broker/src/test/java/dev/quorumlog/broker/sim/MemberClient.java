package dev.quorumlog.broker.sim;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.records.RangeAssignor;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupProtocol;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SyncGroupRequest;
import dev.quorumlog.v1.TopicNames;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * One of {@link GroupMembers}. It is slow to give partitions up, gives up on calls that then arrive
 * late, and until the faults end leaves or crashes now and then, to come back by either protocol.
 */
final class MemberClient extends Client {
  private static final int SESSION_MILLIS = 3000;

  /** Longer than a run's faults, so that only a session's end takes partitions by force. */
  private static final int REBALANCE_MILLIS = 120_000;

  private final GroupMembers group;
  private final SimTopic topic;
  private final String groupId;
  private final int classicPercent;

  private boolean classic;
  private String id = "";
  private int epoch;

  /** What it reads, each with the epoch in which it got it. */
  private final SortedMap<Integer, Integer> owned = new TreeMap<>();

  private List<Integer> told = List.of();

  /** When it sent the last call that showed it to be a member. */
  private long confirmedMillis;

  MemberClient(
      SimCluster cluster, Dice dice, GroupMembers group, SimTopic topic, int classicPercent) {
    super(cluster, dice, "member of " + topic.name);
    this.group = group;
    this.topic = topic;
    this.classicPercent = classicPercent;
    groupId = "readers-of-" + topic.name;
  }

  /** As a new process. */
  @Override
  void start() {
    classic = dice.percent(classicPercent);
    id = classic ? "" : Long.toHexString(dice.anyLong());
    rejoin();
  }

  /** What it reads while its session cannot have ended, even by a clock that runs fast. */
  Set<Integer> surelyOwned() {
    return cluster.nowMillis() - confirmedMillis < SESSION_MILLIS * 0.8 ? owned.keySet() : Set.of();
  }

  private void rejoin() {
    owned.clear();
    epoch = MemberEpochs.JOIN;
    later(dice.spread(1, 300), classic ? this::joinClassic : this::heartbeat);
  }

  private void next() {
    later(
        dice.spread(20, 900),
        () -> {
          if (cluster.isRough() && dice.percent(6)) {
            quit();
          } else if (!owned.isEmpty() && dice.percent(20)) {
            commit();
          } else if (classic) {
            call(
                GroupOperations.HEARTBEAT,
                HeartbeatRequest.newBuilder().setGroup(groupId).setMember(identity()).build(),
                alive -> next(),
                this::refused);
          } else {
            heartbeat();
          }
        });
  }

  private void quit() {
    owned.clear();
    if (dice.percent(25)) {
      start();
    } else if (classic) {
      var leave = LeaveGroupRequest.newBuilder().setGroup(groupId).addMembers(identity());
      call(GroupOperations.LEAVE_GROUP, leave.build(), left -> start(), refusal -> start());
    } else {
      epoch = MemberEpochs.LEAVE;
      call(
          GroupOperations.MEMBER_HEARTBEAT, request().build(), left -> start(), refusal -> start());
    }
  }

  private void heartbeat() {
    MemberHeartbeatRequest.Builder request = request();
    if (epoch == MemberEpochs.JOIN) {
      request
          .setSessionTimeoutMs(SESSION_MILLIS)
          .setRebalanceTimeoutMs(REBALANCE_MILLIS)
          .setTopics(TopicNames.newBuilder().addNames(topic.name));
    } else {
      if (dice.percent(60)) {
        owned.keySet().retainAll(told);
      }
      request
          .getOwnedBuilder()
          .addTopicsBuilder()
          .setTopicId(topic.id)
          .addAllPartitions(owned.keySet());
    }
    call(
        GroupOperations.MEMBER_HEARTBEAT,
        request.build(),
        answer -> {
          epoch = answer.getMemberEpoch();
          take(
              answer.getAssignment().getTopicsList().stream()
                  .flatMap(each -> each.getPartitionsList().stream())
                  .toList());
        },
        this::refused);
  }

  private void joinClassic() {
    connection.call(
        anyBroker(),
        GroupOperations.JOIN_GROUP,
        JoinGroupRequest.newBuilder()
            .setGroup(groupId)
            .setMemberId(id)
            .setSessionTimeoutMs(SESSION_MILLIS)
            .setRebalanceTimeoutMs(REBALANCE_MILLIS)
            .setProtocolType(ConsumerProtocol.TYPE)
            .setRequireMemberId(true)
            .addProtocols(
                GroupProtocol.newBuilder()
                    .setName(RangeAssignor.NAME)
                    .setMetadata(
                        ConsumerProtocol.encode(
                            ConsumerProtocol.Subscription.of(List.of(topic.name)))))
            .build(),
        Reply.of(
            joined -> {
              id = joined.getMemberId();
              epoch = joined.getGeneration();
              if (joined.getMemberIdRequired()) {
                rejoin();
              } else {
                sync(joined);
              }
            },
            refusal -> {
              // A classic join has no generation, so a late one would speak for this member.
              if (refusal.getMayHaveBeenWritten()
                  || refusal.getCode() == ErrorCode.UNKNOWN_MEMBER_ID) {
                id = "";
              }
              rejoin();
            }));
  }

  private void sync(JoinGroupResponse joined) {
    var sync = SyncGroupRequest.newBuilder().setGroup(groupId).setMember(identity());
    RangeAssignor.assign(
            joined.getMembersList().stream()
                .map(
                    each -> new RangeAssignor.Member(each.getMemberId(), null, List.of(topic.name)))
                .toList(),
            Map.of(topic.name, topic.partitions))
        .forEach((member, share) -> sync.putAssignments(member, ConsumerProtocol.encode(share)));
    call(
        GroupOperations.SYNC_GROUP,
        sync.build(),
        synced ->
            take(
                ConsumerProtocol.decodeAssignment(synced.getAssignment())
                    .partitions()
                    .getOrDefault(topic.name, List.of())),
        refusal -> rejoin());
  }

  private void take(List<Integer> partitions) {
    told = partitions;
    partitions.forEach(partition -> owned.putIfAbsent(partition, epoch));
    group.checkOwners();
    next();
  }

  /** With the oldest epoch that must do. No unclean election moves an offset of 0. */
  private void commit() {
    int partition = dice.pick(List.copyOf(owned.keySet()));
    var commit =
        CommitOffsetsRequest.newBuilder()
            .setGroup(groupId)
            .setMember(identity().toBuilder().setGeneration(owned.get(partition)));
    commit.addOffsetsBuilder().setTopic(topic.name).setPartition(partition);
    connection.call(
        anyBroker(),
        GroupOperations.COMMIT_OFFSETS,
        commit.build(),
        Reply.of(answer -> next(), this::refused));
  }

  private void refused(Refusal refusal) {
    switch (refusal.getCode()) {
      case UNKNOWN_MEMBER_ID, FENCED_MEMBER_EPOCH, ILLEGAL_GENERATION, STALE_MEMBER_EPOCH -> {
        if (isSurelyMember()) {
          throw new Violation("no live member is fenced", this + ": " + Trace.text(refusal));
        }
        rejoin();
      }
      case REBALANCE_IN_PROGRESS -> rejoin();
      default -> {
        if (epoch == MemberEpochs.JOIN) {
          rejoin();
        } else {
          next();
        }
      }
    }
  }

  private boolean isSurelyMember() {
    return !surelyOwned().isEmpty() && !cluster.mayBeRecovered();
  }

  private <Q extends Message, R extends Message> void call(
      Operation<Q, R> operation, Q request, Consumer<R> onDone, Consumer<Refusal> onRefusal) {
    long sentMillis = cluster.nowMillis();
    connection.call(
        anyBroker(),
        operation,
        request,
        Reply.of(
            answer -> {
              confirmedMillis = sentMillis;
              group.checkOwners();
              onDone.accept(answer);
            },
            onRefusal));
  }

  private MemberHeartbeatRequest.Builder request() {
    return MemberHeartbeatRequest.newBuilder()
        .setGroup(groupId)
        .setType(GroupType.GROUP_TYPE_CONSUMER)
        .setMember(identity());
  }

  private MemberIdentity identity() {
    return MemberIdentity.newBuilder().setMemberId(id).setGeneration(epoch).build();
  }

  @Override
  public String toString() {
    return "%s %s at %d with %s".formatted(classic ? "classic" : "new", id, epoch, owned);
  }
}
