package dev.quorumlog.broker.core.share;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.contract.call.SharePeerOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.partition.Partitions;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Outline;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.ReadResult;
import java.util.Set;
import java.util.TreeSet;

/** What a partition's leader does for share groups. It keeps nothing between calls. */
public record LeaderCalls(ShareHost host, Partitions partitions, Coordinators coordinators) {
  static final int OUTLINED_BATCHES = 1_000;

  public void register(Handlers handlers) {
    handlers
        .on(ShareOperations.FETCH, this::fetch)
        .on(
            SharePeerOperations.OUTLINE,
            (request, reply) ->
                handlers.handle(
                    LogOperations.FETCH_BATCHES,
                    request,
                    reply.from(response -> outline(response.getResults(0)))));
  }

  private static Outline outline(ReadResult result) {
    var outline = Outline.newBuilder().setResult(result.toBuilder().clearBatches());
    for (ByteString batch : Iterables.limit(result.getBatchesList(), OUTLINED_BATCHES)) {
      BatchHeader header = BatchHeader.of(batch);
      outline.addBatches(
          Outline.Batch.newBuilder()
              .setFirstOffset(header.baseOffset())
              .setLastOffset(header.lastOffset())
              .setLeaderEpoch(header.leaderEpoch())
              .setSizeBytes(header.recordCount() == 0 ? 0 : batch.size())
              .build());
    }
    return outline.build();
  }

  /** A Kafka client asks each partition's leader, and drops its records when that changes. */
  private void fetch(AcquireRequest request, Reply<AcquireResponse> reply) {
    var led = request.toBuilder().clearWanted();
    for (AcquireRequest.Wanted wanted : request.getWantedList()) {
      try {
        led.addWanted(wanted.toBuilder().setLeaderEpoch((int) leadership(wanted).term()));
      } catch (RefusedException e) {
        // It can go elsewhere at once. With no leader anywhere, it would only come back.
        if (host.hasLeader(log(wanted))) {
          led.setMaxWaitMs(0);
        }
      }
    }
    Reply<AcquireResponse> checked = reply.from(response -> withRefusals(request, response));
    if (led.getWantedCount() > 0 || request.getSettlementsCount() > 0 || request.getClose()) {
      new Serving(host, coordinators, led.build(), checked).start();
      return;
    }
    host.router()
        .await(
            () ->
                request.getWantedCount() == 0
                    || request.getWantedList().stream().anyMatch(each -> host.hasLeader(log(each))),
            Math.min(request.getMaxWaitMs(), Router.ELECTION_WAIT_MILLIS),
            found -> checked.done(AcquireResponse.getDefaultInstance()));
  }

  private AcquireResponse withRefusals(AcquireRequest request, AcquireResponse response) {
    Set<GroupId> answered = new TreeSet<>();
    response
        .getAcquiredList()
        .forEach(it -> answered.add(new GroupId(it.getTopicId(), it.getPartition())));
    var whole = response.toBuilder();
    for (AcquireRequest.Wanted wanted : request.getWantedList()) {
      try {
        leadership(wanted);
      } catch (RefusedException e) {
        if (answered.add(log(wanted))) {
          whole
              .addAcquiredBuilder()
              .setTopicId(wanted.getTopicId())
              .setPartition(wanted.getPartition())
              .setRefusal(e.refusal());
        }
      }
    }
    return whole.build();
  }

  private Leadership leadership(AcquireRequest.Wanted wanted) {
    Replica replica = partitions.local("", wanted.getTopicId(), wanted.getPartition()).replica();
    Leadership leadership = replica.leadership();
    if (leadership == null) {
      throw new RefusedException(replica.explain().notLeader());
    }
    return leadership;
  }

  private static GroupId log(AcquireRequest.Wanted wanted) {
    return new GroupId(wanted.getTopicId(), wanted.getPartition());
  }
}
