package dev.quorumlog.broker.service.consumer;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.records.ConsumerProtocol.Subscription;
import dev.quorumlog.records.RangeAssignor;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupProtocol;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SyncGroupRequest;
import dev.quorumlog.v1.TopicPartition;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/** A {@link HostedMember}'s way into a group by the classic protocol: eager, and by range. */
final class ClassicMember {
  private static final int HEARTBEAT_MILLIS = 1_000;

  private final LoopCalls calls;
  private final HostedConsumer.Options options;
  private final HostedMember.Owner owner;

  /** Takes the next rebalance on, by whichever protocol works by then. */
  private final Runnable rejoin;

  private final MemberIdentity.Builder identity = MemberIdentity.newBuilder().setGeneration(-1);
  private List<String> topics;

  /** What the last assignment was made from, if this member made it. */
  private Map<String, Integer> partitionCounts = Map.of();

  /** Rises with each join and at the end; an answer from an earlier round is dropped. */
  private int round;

  private long heardMillis;
  private boolean stable;
  private boolean stopped;

  ClassicMember(
      LoopCalls calls,
      HostedConsumer.Options options,
      List<String> topics,
      HostedMember.Owner owner,
      Runnable rejoin) {
    this.rejoin = rejoin;
    this.calls = calls;
    this.options = options;
    this.topics = topics;
    this.owner = owner;
    if (options.instanceId() != null) {
      identity.setInstanceId(options.instanceId());
    }
  }

  MemberIdentity identity() {
    return identity.build();
  }

  void subscribe(List<String> newTopics) {
    if (!topics.equals(newTopics)) {
      topics = newTopics;
      rebalance();
    }
  }

  /** Makes no more calls, and tells its owner nothing more. */
  void halt() {
    stopped = true;
    stable = false;
    round++;
  }

  /** After {@link #halt}. A static member keeps its place until its session ends. */
  void leave(Runnable done) {
    if (identity.hasInstanceId() || identity.getMemberId().isEmpty()) {
      done.run();
      return;
    }
    var leave = LeaveGroupRequest.newBuilder().setGroup(options.group()).addMembers(identity);
    calls.call(
        GroupOperations.LEAVE_GROUP, leave.build(), left -> done.run(), refusal -> done.run());
  }

  void join() {
    if (stopped) {
      return;
    }
    int mine = ++round;
    List<String> asked = topics;
    var join =
        JoinGroupRequest.newBuilder()
            .setGroup(options.group())
            .setMemberId(identity.getMemberId())
            .setClientId(options.clientId())
            .setRequireMemberId(true)
            .setSessionTimeoutMs(options.sessionMillis())
            .setRebalanceTimeoutMs(HostedMember.REBALANCE_MILLIS)
            .setProtocolType(ConsumerProtocol.TYPE)
            .addProtocols(
                GroupProtocol.newBuilder()
                    .setName(RangeAssignor.NAME)
                    .setMetadata(ConsumerProtocol.encode(Subscription.of(asked))));
    if (identity.hasInstanceId()) {
      join.setInstanceId(identity.getInstanceId());
    }
    calls.call(
        GroupOperations.JOIN_GROUP,
        join.build(),
        joined -> {
          identity.setMemberId(joined.getMemberId());
          if (stopped) {
            leave(() -> {});
          } else if (joined.getMemberIdRequired() || !asked.equals(topics)) {
            join();
          } else {
            identity.setGeneration(joined.getGeneration());
            assign(joined, asked);
          }
        },
        during(mine, this::joinAgainAfter));
  }

  private void assign(JoinGroupResponse joined, List<String> asked) {
    partitionCounts = Map.of();
    if (joined.getMembersCount() == 0) {
      sync(SyncGroupRequest.newBuilder(), asked);
      return;
    }
    List<RangeAssignor.Member> members =
        joined.getMembersList().stream().map(ClassicMember::subscriber).toList();
    countPartitions(
        members.stream().flatMap(member -> member.topics().stream()).distinct().toList(),
        counts -> {
          partitionCounts = counts;
          var sync = SyncGroupRequest.newBuilder();
          RangeAssignor.assign(members, counts)
              .forEach((id, share) -> sync.putAssignments(id, ConsumerProtocol.encode(share)));
          sync(sync, asked);
        },
        this::joinAgainAfter);
  }

  private void sync(SyncGroupRequest.Builder sync, List<String> asked) {
    callInRound(
        GroupOperations.SYNC_GROUP,
        sync.setGroup(options.group()).setMember(identity).build(),
        synced -> {
          if (asked.equals(topics)) {
            settle(synced.getAssignment());
          } else {
            join();
          }
        },
        this::joinAgainAfter);
  }

  private void settle(ByteString assignment) {
    List<TopicPartition> partitions = new ArrayList<>();
    try {
      for (var topic : ConsumerProtocol.decodeAssignment(assignment).partitions().entrySet()) {
        for (int index : topic.getValue()) {
          partitions.add(Partitions.of(topic.getKey(), index));
        }
      }
    } catch (IllegalArgumentException e) {
      owner.failed(
          Refusals.of(
              ErrorCode.INCONSISTENT_GROUP_PROTOCOL,
              "The group's leader sent a malformed assignment: " + e.getMessage() + "."));
      return;
    }
    stable = true;
    heardMillis = LoopCalls.nowMillis();
    heartbeatSoon(round);
    owner.assigned(partitions);
  }

  private void heartbeatSoon(int mine) {
    calls.after(Math.min(HEARTBEAT_MILLIS, options.sessionMillis() / 3), () -> heartbeat(mine));
  }

  private void heartbeat(int mine) {
    if (mine != round) {
      return;
    }
    callInRound(
        GroupOperations.HEARTBEAT,
        HeartbeatRequest.newBuilder().setGroup(options.group()).setMember(identity).build(),
        alive -> {
          heardMillis = LoopCalls.nowMillis();
          heartbeatSoon(mine);
          watchPartitions();
        },
        refusal -> {
          heartbeatSoon(mine);
          boolean expired = LoopCalls.nowMillis() - heardMillis > options.sessionMillis();
          if (isCuredByJoining(refusal) || (Failures.mayPass(refusal) && expired)) {
            rebalance();
          } else if (!Failures.mayPass(refusal)) {
            owner.failed(refusal);
          }
        });
  }

  /** Only the leader can notice that a topic has appeared, gone or grown. */
  private void watchPartitions() {
    if (!partitionCounts.isEmpty()) {
      countPartitions(
          partitionCounts.keySet(),
          counts -> {
            if (!counts.equals(partitionCounts)) {
              rebalance();
            }
          },
          refusal -> {});
    }
  }

  private void rebalance() {
    if (stable) {
      stable = false;
      owner.revoking(rejoin);
    }
  }

  private void joinAgainAfter(Refusal refusal) {
    if (refusal.getCode() == ErrorCode.UNKNOWN_MEMBER_ID) {
      identity.clearMemberId();
    }
    if (isCuredByJoining(refusal)) {
      join();
    } else if (Failures.mayPass(refusal)) {
      calls.after(LoopCalls.RETRY_MILLIS, this::join);
    } else {
      owner.failed(refusal);
    }
  }

  private void countPartitions(
      Collection<String> names,
      Consumer<Map<String, Integer>> onCounts,
      Consumer<Refusal> onRefusal) {
    List<String> asked = List.copyOf(names);
    callInRound(
        LogOperations.METADATA,
        MetadataRequest.newBuilder().addAllTopics(asked).build(),
        metadata -> {
          Map<String, Integer> counts = new TreeMap<>();
          for (int index = 0; index < asked.size(); index++) {
            counts.put(asked.get(index), metadata.getTopics(index).getPartitionsCount());
          }
          onCounts.accept(counts);
        },
        onRefusal);
  }

  private <Q extends Message, R extends Message> void callInRound(
      Operation<Q, R> operation, Q request, Consumer<R> onDone, Consumer<Refusal> onRefusal) {
    calls.call(operation, request, during(round, onDone), during(round, onRefusal));
  }

  private <T> Consumer<T> during(int mine, Consumer<T> action) {
    return value -> {
      if (mine == round) {
        action.accept(value);
      }
    };
  }

  private static boolean isCuredByJoining(Refusal refusal) {
    return switch (refusal.getCode()) {
      case REBALANCE_IN_PROGRESS, ILLEGAL_GENERATION, UNKNOWN_MEMBER_ID -> true;
      default -> false;
    };
  }

  /** A member whose subscription cannot be read gets nothing, and does not stop the others. */
  private static RangeAssignor.Member subscriber(GroupMember member) {
    List<String> subscribed;
    try {
      subscribed = ConsumerProtocol.decodeSubscription(member.getMetadata()).topics();
    } catch (IllegalArgumentException malformed) {
      subscribed = List.of();
    }
    return new RangeAssignor.Member(
        member.getMemberId(), member.hasInstanceId() ? member.getInstanceId() : null, subscribed);
  }
}
