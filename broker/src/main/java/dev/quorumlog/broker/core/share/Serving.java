package dev.quorumlog.broker.core.share;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.SharePeerOperations;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Acquired;
import dev.quorumlog.internal.Settlement;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OffsetRun;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.function.Consumer;

/**
 * One call of a worker, on the broker that it talks to: the coordinator locks offsets, and this
 * broker reads their batches. What it cannot hand over goes back to the coordinator.
 */
final class Serving {
  private final ShareHost host;
  private final Coordinators coordinators;
  private final AcquireRequest request;
  private final Reply<AcquireResponse> reply;
  private long usedBytes;

  Serving(
      ShareHost host,
      Coordinators coordinators,
      AcquireRequest request,
      Reply<AcquireResponse> reply) {
    this.host = host;
    this.coordinators = coordinators;
    this.request = request;
    this.reply = reply;
  }

  void start() {
    coordinators.call(
        SharePeerOperations.ACQUIRE, request, reply.after(locked -> read(locked.toBuilder(), 0)));
  }

  /** Settles offsets that the worker will never hear of. If that fails, their lock runs out. */
  void settle(Acquired of, List<OffsetRun> runs, Acknowledgement.Type type, boolean misread) {
    if (runs.isEmpty()) {
      return;
    }
    var settlement =
        Settlement.newBuilder()
            .setTopicId(of.getTopicId())
            .setPartition(of.getPartition())
            .setLockId(request.getLockId())
            .setMisread(misread);
    for (OffsetRun run : runs) {
      settlement
          .addRunsBuilder()
          .setFirstOffset(run.getFirstOffset())
          .setLastOffset(run.getLastOffset())
          .setType(type);
    }
    coordinators.call(
        SharePeerOperations.ACQUIRE,
        AcquireRequest.newBuilder().setGroup(request.getGroup()).addSettlements(settlement).build(),
        Reply.ignored());
  }

  private void read(AcquireResponse.Builder response, int from) {
    int index = from;
    while (index < response.getAcquiredCount() && response.getAcquired(index).hasRefusal()) {
      index++;
    }
    if (index == response.getAcquiredCount()) {
      reply.done(response.build());
      return;
    }
    int place = index;
    Acquired acquired = response.getAcquired(place);
    long roomBytes = Math.min(request.getMaxBytes(), ShareLimits.BYTES) - usedBytes;
    Consumer<Collecting.Found> next =
        found -> {
          response.setAcquired(place, filled(acquired, found));
          host.services().timers().soon(() -> read(response, place + 1));
        };
    new Collecting(host, request.getGroup(), acquired, roomBytes, usedBytes == 0, next).start();
  }

  private Acquired filled(Acquired acquired, Collecting.Found found) {
    Refusal refusal = found.refusal();
    settle(acquired, found.gone(), Acknowledgement.Type.ACCEPT, false);
    settle(acquired, found.unread(), Acknowledgement.Type.RETURN, refusal != null);
    usedBytes += found.batches().stream().mapToLong(ByteString::size).sum();
    var filled =
        acquired.toBuilder().clearRuns().addAllRuns(found.held()).addAllBatches(found.batches());
    // The coordinator deals with the rest, such as a log that has been cut, before the next call.
    if (refusal != null && found.batches().isEmpty() && isDamage(refusal)) {
      filled.setRefusal(refusal);
    }
    return filled.build();
  }

  private static boolean isDamage(Refusal refusal) {
    return refusal.getCode() == ErrorCode.CORRUPT_MESSAGE
        || refusal.getCode() == ErrorCode.KAFKA_STORAGE_ERROR;
  }
}
