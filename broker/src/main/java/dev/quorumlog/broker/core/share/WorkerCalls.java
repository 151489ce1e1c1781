package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.contract.call.SharePeerOperations;
import dev.quorumlog.broker.core.coordinator.MetadataCatchUp;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Settlement;
import dev.quorumlog.v1.AcknowledgeRequest;
import dev.quorumlog.v1.AcknowledgeResponse;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Receipt;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.ReceiveResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicNames;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;

/** Receive and Acknowledge, for workers that deal in plain records and talk to any broker. */
public record WorkerCalls(ShareHost host, Coordinators coordinators) {
  private static final int DEFAULT_BYTES = 1 << 20;

  public void register(Handlers handlers) {
    handlers
        .on(ShareOperations.RECEIVE, this::receive)
        .on(ShareOperations.ACKNOWLEDGE, this::acknowledge);
  }

  private void receive(ReceiveRequest request, Reply<ReceiveResponse> reply) {
    if (request.getMaxRecords() < 0 || request.getMaxBytes() < 0 || request.getMaxWaitMs() < 0) {
      throw RefusedException.invalid("max_records, max_bytes and max_wait_ms cannot be below 0.");
    }
    if (request.getTopicsCount() == 0 || request.getMemberId().isEmpty()) {
      throw RefusedException.invalid("Give topics, and a member_id of your own, such as a UUID.");
    }
    ShareLimits.checkCount("topics in the call", request.getTopicsCount());
    knowing(request.getTopicsList(), reply, () -> acquire(request, true, reply));
  }

  private void acquire(ReceiveRequest request, boolean mayJoin, Reply<ReceiveResponse> reply) {
    int maxBytes = request.getMaxBytes() == 0 ? DEFAULT_BYTES : request.getMaxBytes();
    var acquire =
        AcquireRequest.newBuilder()
            .setGroup(request.getGroup())
            .setMemberId(request.getMemberId())
            .setLockId(
                request.getLockId() != 0
                    ? request.getLockId()
                    : host.services().env().random().nextLong() | 1)
            .addAllSubscription(request.getTopicsList())
            .setMaxRecords(Math.max(1, request.getMaxRecords()))
            .setMaxBytes(Math.min(maxBytes, ShareLimits.BYTES))
            // It comes back well within its session.
            .setMaxWaitMs(
                Math.min(
                    request.getMaxWaitMs(),
                    host.metadata().settings(request.getGroup()).shareSessionMillis() / 3))
            .setFromBeginning(request.getFromBeginning());
    Map<Long, String> names = new TreeMap<>();
    for (String name : new TreeSet<>(request.getTopicsList())) {
      Topic topic = host.metadata().requireTopic(name, 0);
      Topic.checkName(name);
      names.put(topic.id(), name);
      for (int partition = 0; partition < topic.partitions(); partition++) {
        acquire.addWantedBuilder().setTopicId(topic.id()).setPartition(partition);
      }
    }
    Consumer<Refusal> refused =
        refusal -> {
          if (mayJoin && refusal.getCode() == ErrorCode.UNKNOWN_MEMBER_ID) {
            join(
                request,
                reply.after(joined -> reply.runOrRefuse(() -> acquire(request, false, reply))));
          } else {
            reply.refuse(refusal);
          }
        };
    new Receiving(host, coordinators, acquire.build(), names, Reply.of(reply::done, refused))
        .start();
  }

  private void join(ReceiveRequest request, Reply<MemberHeartbeatResponse> reply) {
    var join =
        heartbeat(request.getGroup(), request.getMemberId(), 0)
            .setTopics(TopicNames.newBuilder().addAllNames(request.getTopicsList()))
            .setClientId(request.getClientId())
            .setClientHost(request.getClientHost());
    coordinators.call(GroupOperations.MEMBER_HEARTBEAT, join.build(), reply);
  }

  private void acknowledge(AcknowledgeRequest request, Reply<AcknowledgeResponse> reply) {
    ShareLimits.checkCount("acknowledgements", request.getAcknowledgementsCount());
    if (request.getLeave() && request.getMemberId().isEmpty()) {
      throw RefusedException.invalid("To leave, give the member_id.");
    }
    List<String> topics =
        request.getAcknowledgementsList().stream()
            .map(each -> each.getReceipt().getTopic())
            .toList();
    knowing(topics, reply, () -> settle(request, reply));
  }

  private void settle(AcknowledgeRequest request, Reply<AcknowledgeResponse> reply) {
    var settle =
        AcquireRequest.newBuilder()
            .setGroup(request.getGroup())
            .setMemberId(request.getMemberId())
            .setClose(request.getLeave());
    for (Acknowledgement each : request.getAcknowledgementsList()) {
      Receipt receipt = each.getReceipt();
      Topic topic = host.metadata().topic(receipt.getTopic());
      var run =
          Settlement.Run.newBuilder()
              .setFirstOffset(receipt.getOffset())
              .setLastOffset(receipt.getOffset())
              .setTypeValue(each.getTypeValue());
      settle.addSettlements(
          Settlement.newBuilder()
              .setTopicId(topic == null ? 0 : topic.id())
              .setPartition(receipt.getPartition())
              .setLockId(receipt.getLockId())
              .addRuns(run)
              .build());
    }
    Consumer<AcquireResponse> settled =
        response -> {
          Runnable answer =
              () ->
                  reply.done(
                      AcknowledgeResponse.newBuilder()
                          .addAllResults(response.getSettledList())
                          .setLockMs(response.getLockMs())
                          .build());
          if (request.getLeave()) {
            // If this fails, the member's session runs out.
            coordinators.call(
                GroupOperations.MEMBER_HEARTBEAT,
                heartbeat(request.getGroup(), request.getMemberId(), -1).build(),
                Reply.<MemberHeartbeatResponse>ignored().andThen(answer));
          } else {
            answer.run();
          }
        };
    coordinators.call(SharePeerOperations.ACQUIRE, settle.build(), reply.after(settled));
  }

  /** Goes on once this node has had a chance to hear of topics that were made through another. */
  private void knowing(List<String> topics, Reply<?> reply, Runnable next) {
    if (topics.stream().allMatch(name -> host.metadata().topic(name) != null)) {
      next.run();
      return;
    }
    host.router()
        .trySyncMetadata(
            current -> {
              if (current) {
                reply.runOrRefuse(next);
              } else {
                reply.refuse(MetadataCatchUp.LAGGING);
              }
            });
  }

  private static MemberHeartbeatRequest.Builder heartbeat(String group, String member, int epoch) {
    return MemberHeartbeatRequest.newBuilder()
        .setGroup(group)
        .setType(GroupType.GROUP_TYPE_SHARE)
        .setMember(MemberIdentity.newBuilder().setMemberId(member).setGeneration(epoch));
  }
}
