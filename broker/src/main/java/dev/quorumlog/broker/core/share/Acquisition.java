package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Timers;
import dev.quorumlog.broker.core.group.ShareMembers;
import dev.quorumlog.broker.core.share.Unfinished.Lock;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Settlement;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One worker's call on the coordinator. Its acknowledgements take effect at once; it then waits for
 * records, and is answered when both are safe. In a busy queue that takes one write.
 */
final class Acquisition {
  /** However short a wait it asked for, a call waits this long to learn what the log holds. */
  private static final int LOOK_MILLIS = 2_000;

  private static final int LOOK_AGAIN_MILLIS = 5;

  private final SharePartitions partitions;
  private final ShareHost host;
  private final ShareMembers members;
  private final AcquireRequest request;
  private final Reply<AcquireResponse> reply;
  private final GroupSettings settings;
  private final AcquireResponse.Builder response = AcquireResponse.newBuilder();

  /** With the leader epoch that the worker came through, or -1. */
  private final Map<SharePartition, Integer> wanted = new LinkedHashMap<>();

  private final Map<SharePartition, Lock> locked = new LinkedHashMap<>();
  private final Countdown steps = new Countdown(2, this::answer);
  private final long startMillis;
  private final long deadline;
  private Timers.@Nullable Timer timer;
  private boolean waiting = true;
  private @Nullable Refusal unsettled;
  private @Nullable Refusal unproved;

  Acquisition(
      SharePartitions partitions,
      ShareMembers members,
      AcquireRequest request,
      Reply<AcquireResponse> reply) {
    this.partitions = partitions;
    this.members = members;
    this.request = request;
    this.reply = reply;
    host = partitions.host;
    settings = host.metadata().settings(request.getGroup());
    startMillis = host.nowMillis();
    deadline = startMillis + Math.min(request.getMaxWaitMs(), ShareLimits.WAIT_MILLIS);
  }

  void start() {
    Set<SharePartition> touched = new LinkedHashSet<>();
    request.getSettlementsList().forEach(each -> response.addSettled(settle(each, touched)));
    if (request.getClose()) {
      close(touched);
    }
    if (request.getSettlementsCount() == 0 && !request.getClose()) {
      steps.arrive();
    } else {
      partitions.store(
          touched, Reply.<Long>of(index -> {}, why -> unsettled = why).andThen(steps::arrive));
    }
    request.getWantedList().forEach(this::want);
    if (request.getSubscriptionCount() > 0) {
      wanted.keySet().forEach(this::replaceEarlierTry);
    }
    // Those who were waiting come first.
    wanted.keySet().forEach(partition -> partition.waiters.add(this));
    touched.addAll(wanted.keySet());
    touched.forEach(SharePartition::serve);
    if (wanted.isEmpty()
        || response.getAcquiredCount() > 0
        || wanted.keySet().stream().anyMatch(this::isCutOff)) {
      endWait();
    } else if (waiting) {
      timer = host.services().timers().at(deadline, this::expire);
    }
  }

  boolean isFromMember() {
    return members.isMember(request.getGroup(), request.getMemberId());
  }

  boolean isFromBeginning() {
    return request.getFromBeginning();
  }

  /** Ends the wait with records, if it can have any. */
  void offer() {
    // A stranger gets nothing, so that a group with no members can be moved or deleted.
    if (waiting && isFromMember() && acquire()) {
      stopWaiting();
      partitions.store(
          List.of(), Reply.<Long>of(index -> {}, why -> unproved = why).andThen(steps::arrive));
    }
  }

  void endIfCutOff(SharePartition partition) {
    if (isCutOff(partition)) {
      endWait();
    }
  }

  /** The term is over. With no acknowledgement to report on, the next coordinator gets the call. */
  void abandon(Refusal why) {
    if (waiting) {
      unproved = why;
      endWait();
    }
  }

  private boolean isCutOff(SharePartition partition) {
    return partition.isCutOff(wanted.getOrDefault(partition, -1));
  }

  private void expire() {
    if (host.nowMillis() < startMillis + LOOK_MILLIS
        && wanted.keySet().stream().anyMatch(SharePartition::isLooking)) {
      timer = host.services().timers().after(LOOK_AGAIN_MILLIS, this::expire);
    } else {
      endWait();
    }
  }

  private Refusal settle(Settlement settlement, Set<SharePartition> touched) {
    SharePartition partition =
        partitions.find(key(settlement.getTopicId(), settlement.getPartition()));
    if (partition == null) {
      return Refusals.of(
          ErrorCode.INVALID_RECORD_STATE, "The group holds nothing of that partition.");
    }
    touched.add(partition);
    if (settlement.getMisread()) {
      partition.lookahead.doubt();
    }
    try {
      partition.progress.settle(settlement, startMillis + settings.lockMillis(), settings);
      return Refusal.getDefaultInstance();
    } catch (RefusedException e) {
      return e.refusal();
    }
  }

  private void close(Set<SharePartition> touched) {
    for (SharePartition partition : partitions.of(request.getGroup())) {
      endOwnWaits(partition);
      partition.progress.release(lock -> isOwn(lock.id(), lock.memberId()), settings);
      if (!partition.isStored()) {
        touched.add(partition);
      }
    }
  }

  private void replaceEarlierTry(SharePartition partition) {
    endOwnWaits(partition);
    partition.progress.takeBack(lock -> lock.id() == request.getLockId());
  }

  private void endOwnWaits(SharePartition partition) {
    for (Acquisition other : List.copyOf(partition.waiters)) {
      if (isOwn(other.request.getLockId(), other.request.getMemberId())) {
        other.endWait();
      }
    }
  }

  private boolean isOwn(long lockId, String memberId) {
    return request.getLockId() == 0
        ? memberId.equals(request.getMemberId())
        : lockId == request.getLockId();
  }

  private void want(AcquireRequest.Wanted one) {
    ShareKey key = key(one.getTopicId(), one.getPartition());
    // The broker that asks has found the partition, so this node is about to hear of it.
    if (!host.metadata().exists(key.log())) {
      return;
    }
    try {
      wanted.put(partitions.findOrCreate(key), one.hasLeaderEpoch() ? one.getLeaderEpoch() : -1);
    } catch (RefusedException e) {
      response
          .addAcquiredBuilder()
          .setTopicId(one.getTopicId())
          .setPartition(one.getPartition())
          .setRefusal(e.refusal());
    }
  }

  private boolean acquire() {
    Demand demand = new Demand(request);
    List<SharePartition> order = new ArrayList<>(wanted.keySet());
    // So that a busy partition starves no other.
    Collections.rotate(order, host.services().env().random().nextInt(order.size()));
    long until = host.nowMillis() + settings.lockMillis();
    for (SharePartition partition : order) {
      int epoch = wanted.getOrDefault(partition, -1);
      if (demand.records > 0 && !partition.isCutOff(epoch)) {
        Lock lock = new Lock(request.getLockId(), request.getMemberId(), epoch, until);
        partition
            .acquire(demand, lock)
            .ifPresent(
                acquired -> {
                  response.addAcquired(acquired);
                  locked.put(partition, lock);
                });
      }
    }
    return demand.hasAny;
  }

  private void endWait() {
    if (waiting) {
      stopWaiting();
      steps.arrive();
    }
  }

  private void stopWaiting() {
    waiting = false;
    wanted.keySet().forEach(partition -> partition.waiters.remove(this));
    if (timer != null) {
      timer.cancel();
    }
  }

  private void answer() {
    if (unsettled != null || unproved != null) {
      locked.forEach((partition, lock) -> partition.progress.takeBack(lock::equals));
      response.clearAcquired();
    }
    if (unsettled != null) {
      // They have taken effect here, and will be stored if this replica goes on leading.
      reply.refuse(unsettled.toBuilder().setMayHaveBeenWritten(true).build());
    } else if (unproved != null && request.getSettlementsCount() == 0) {
      reply.refuse(unproved.toBuilder().clearMayHaveBeenWritten().build());
    } else {
      reply.done(response.setLockMs(settings.lockMillis()).build());
    }
  }

  private ShareKey key(long topicId, int partition) {
    return new ShareKey(request.getGroup(), new GroupId(topicId, partition));
  }
}
