package dev.quorumlog.broker.service.consumer;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.records.RangeAssignor;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.PartitionSet;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicNames;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.TopicPartitions;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Joins a group on a client's behalf, by the consumer protocol. Its owner hears nothing of a
 * rebalance that leaves its partitions alone. Where the cluster or the group does not have that
 * protocol yet, a {@link ClassicMember} stands in until the next rebalance.
 */
final class HostedMember {
  static final int REBALANCE_MILLIS = 60_000;

  /** Hears what happens to the membership. */
  interface Owner {
    void assigned(List<TopicPartition> partitions);

    /** The partitions must go. Commits still count until {@code released} is run. */
    void revoking(Runnable released);

    void failed(Refusal refusal);
  }

  private final LoopCalls calls;
  private final HostedConsumer.Options options;
  private final Owner owner;
  private final MemberIdentity.Builder identity = MemberIdentity.newBuilder();
  private List<String> topics;
  private @Nullable ClassicMember classic;

  /** What the coordinator last said, and what the owner was last given, if it has anything. */
  private PartitionSet told = PartitionSet.getDefaultInstance();

  private @Nullable PartitionSet given;
  private boolean revoking;

  /** Rises with each heartbeat and at the end; an earlier one's answer or timer is dropped. */
  private int round;

  private long heardMillis;
  private boolean hasJoined;
  private boolean stopped;

  HostedMember(LoopCalls calls, HostedConsumer.Options options, List<String> topics, Owner owner) {
    this.calls = calls;
    this.options = options;
    this.topics = topics;
    this.owner = owner;
    identity.setMemberId(options.clientId() + "-" + UUID.randomUUID());
    if (options.instanceId() != null) {
      identity.setInstanceId(options.instanceId());
    }
  }

  MemberIdentity identity() {
    return classic == null ? identity.build() : classic.identity();
  }

  List<String> topics() {
    return topics;
  }

  void subscribe(List<String> newTopics) {
    if (!topics.equals(newTopics)) {
      topics = newTopics;
      if (classic == null) {
        revokeThen(() -> {});
      } else {
        classic.subscribe(newTopics);
      }
    }
  }

  /** Makes no more calls, and tells its owner nothing more. */
  void halt() {
    stopped = true;
    round++;
    if (classic != null) {
      classic.halt();
    }
  }

  /** After {@link #halt}. A static member keeps its place until its session ends. */
  void leave(Runnable done) {
    if (classic != null) {
      classic.leave(done);
    } else {
      sendLeave(done);
    }
  }

  void join() {
    identity.setGeneration(MemberEpochs.JOIN);
    heartbeat();
  }

  private void sendLeave(Runnable done) {
    int epoch = identity.hasInstanceId() ? MemberEpochs.AWAY : MemberEpochs.LEAVE;
    calls.call(
        GroupOperations.MEMBER_HEARTBEAT,
        request().setMember(identity.clone().setGeneration(epoch)).build(),
        left -> done.run(),
        refusal -> done.run());
  }

  private void heartbeat() {
    if (stopped) {
      return;
    }
    int mine = ++round;
    List<String> asked = topics;
    boolean joins = identity.getGeneration() == MemberEpochs.JOIN;
    MemberHeartbeatRequest.Builder request =
        request().setMember(identity).setTopics(TopicNames.newBuilder().addAllNames(asked));
    if (joins) {
      request
          .setAssignor(RangeAssignor.NAME)
          .setClientId(options.clientId())
          .setSessionTimeoutMs(options.sessionMillis())
          .setRebalanceTimeoutMs(REBALANCE_MILLIS)
          .setTakeOver(!hasJoined);
    } else {
      request.setOwned(given == null ? PartitionSet.getDefaultInstance() : given);
    }
    calls.call(
        GroupOperations.MEMBER_HEARTBEAT,
        request.build(),
        answer -> {
          if (mine == round) {
            heard(answer, asked);
          } else if (stopped && joins) {
            sendLeave(() -> {});
          }
        },
        refusal -> {
          if (mine == round) {
            refused(refusal, joins);
          }
        });
  }

  private void heard(MemberHeartbeatResponse answer, List<String> asked) {
    if (classic != null) {
      classic.halt();
      classic.leave(() -> {});
      classic = null;
    }
    hasJoined = true;
    heardMillis = LoopCalls.nowMillis();
    identity.setGeneration(answer.getMemberEpoch());
    told = answer.getAssignment();
    if (!asked.equals(topics)) {
      heartbeat();
      return;
    }
    heartbeatIn(answer.getHeartbeatIntervalMs());
    if (revoking || Objects.equals(told, given)) {
      return;
    }
    if (given != null && given.getTopicsCount() > 0) {
      revokeThen(() -> {});
    } else if (told.getTopicsCount() > 0 || !answer.getAwaitsPartitions()) {
      given = told;
      heartbeatIn(0);
      owner.assigned(partitions(told));
    }
  }

  private void refused(Refusal refusal, boolean joins) {
    ErrorCode code = refusal.getCode();
    boolean unsupported = code == ErrorCode.UNSUPPORTED_VERSION;
    if (joins && (unsupported || code == ErrorCode.GROUP_ID_NOT_FOUND)) {
      if (classic == null) {
        classic = new ClassicMember(calls, options, topics, owner, this::join);
      }
      classic.join();
      return;
    }
    boolean removed = code == ErrorCode.UNKNOWN_MEMBER_ID || code == ErrorCode.FENCED_MEMBER_EPOCH;
    if (!removed && !unsupported && !Failures.mayPass(refusal)) {
      owner.failed(refusal);
    } else if (!joins
        && (removed || LoopCalls.nowMillis() - heardMillis > options.sessionMillis())) {
      heartbeatIn(LoopCalls.RETRY_MILLIS);
      revokeThen(() -> identity.setGeneration(MemberEpochs.JOIN));
    } else {
      heartbeatIn(LoopCalls.RETRY_MILLIS);
    }
  }

  /** Takes all partitions from the owner. The next answer gives it those that it should have. */
  private void revokeThen(Runnable step) {
    if (!revoking) {
      revoking = true;
      owner.revoking(
          () -> {
            revoking = false;
            given = null;
            step.run();
            heartbeat();
          });
    }
  }

  private void heartbeatIn(int millis) {
    int mine = round;
    calls.after(
        millis,
        () -> {
          if (mine == round) {
            heartbeat();
          }
        });
  }

  private MemberHeartbeatRequest.Builder request() {
    return MemberHeartbeatRequest.newBuilder()
        .setGroup(options.group())
        .setType(GroupType.GROUP_TYPE_CONSUMER);
  }

  private static List<TopicPartition> partitions(PartitionSet set) {
    return set.getTopicsList().stream()
        .sorted(Comparator.comparing(TopicPartitions::getTopic))
        .flatMap(
            topic ->
                topic.getPartitionsList().stream()
                    .map(index -> Partitions.of(topic.getTopic(), index)))
        .toList();
  }
}
