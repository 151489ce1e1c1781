package dev.quorumlog.broker.core.share;

import static java.util.Objects.requireNonNull;

import dev.quorumlog.broker.contract.call.PlainRecords;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Acquired;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.Delivery;
import dev.quorumlog.v1.OffsetRun;
import dev.quorumlog.v1.Receipt;
import dev.quorumlog.v1.ReceiveResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One Receive: a {@link Serving} whose batches are unpacked, away from the loop. */
final class Receiving {
  /** Offsets that were locked and are not delivered. */
  private record Leftover(Acquired of, List<OffsetRun> runs, Acknowledgement.Type type) {}

  private final ShareHost host;
  private final AcquireRequest request;
  private final Map<Long, String> topicNames;
  private final Reply<ReceiveResponse> reply;
  private final Serving serving;
  private final List<Leftover> leftovers = new ArrayList<>();

  Receiving(
      ShareHost host,
      Coordinators coordinators,
      AcquireRequest request,
      Map<Long, String> topicNames,
      Reply<ReceiveResponse> reply) {
    this.host = host;
    this.request = request;
    this.topicNames = topicNames;
    this.reply = reply;
    serving = new Serving(host, coordinators, request, reply.after(this::served));
  }

  void start() {
    serving.start();
  }

  private void served(AcquireResponse response) {
    if (response.getAcquiredList().stream().anyMatch(each -> each.getBatchesCount() > 0)) {
      host.services().env().disk().compute(() -> unpack(response), this::finish);
      return;
    }
    response.getAcquiredList().stream()
        .filter(Acquired::hasRefusal)
        .findFirst()
        .ifPresentOrElse(
            refused -> reply.refuse(refused.getRefusal()), () -> finish(unpack(response)));
  }

  private ReceiveResponse unpack(AcquireResponse response) {
    var answer = ReceiveResponse.newBuilder().setLockMs(response.getLockMs());
    long roomBytes = request.getMaxBytes();
    for (Acquired acquired : response.getAcquiredList()) {
      Optional<Unpacked> unpacked =
          Unpacked.tryOf(acquired.getBatchesList(), acquired.getRunsList(), roomBytes);
      if (unpacked.isEmpty()) {
        // It counts as a delivery, so that records which nobody can read are given up in the end.
        leftovers.add(new Leftover(acquired, acquired.getRunsList(), Acknowledgement.Type.RELEASE));
      } else if (unpacked.get().sizeBytes() > roomBytes && answer.getDeliveriesCount() > 0) {
        leftovers.add(new Leftover(acquired, acquired.getRunsList(), Acknowledgement.Type.RETURN));
      } else {
        roomBytes -= unpacked.get().sizeBytes();
        deliver(acquired, unpacked.get(), answer);
      }
    }
    return answer.build();
  }

  private void deliver(Acquired acquired, Unpacked unpacked, ReceiveResponse.Builder answer) {
    var receipt =
        Receipt.newBuilder()
            .setTopic(requireNonNull(topicNames.get(acquired.getTopicId())))
            .setPartition(acquired.getPartition())
            .setLockId(request.getLockId());
    List<OffsetRun> gaps = new ArrayList<>();
    List<OffsetRun> unsent = new ArrayList<>();
    for (OffsetRun run : acquired.getRunsList()) {
      for (long offset = run.getFirstOffset(); offset <= run.getLastOffset(); offset++) {
        LogRecord record = unpacked.records().get(offset);
        if (offset >= unpacked.endOffset()) {
          unsent.add(run.toBuilder().setFirstOffset(offset).build());
          break;
        } else if (record == null) {
          gaps.add(OffsetRun.newBuilder().setFirstOffset(offset).setLastOffset(offset).build());
        } else {
          answer.addDeliveries(
              Delivery.newBuilder()
                  .setReceipt(receipt.setOffset(offset))
                  .setRecord(PlainRecords.of(record))
                  .setDeliveryCount(run.getDeliveryCount())
                  .build());
        }
      }
    }
    leftovers.add(new Leftover(acquired, gaps, Acknowledgement.Type.ACCEPT));
    leftovers.add(new Leftover(acquired, unsent, Acknowledgement.Type.RETURN));
  }

  private void finish(ReceiveResponse answer) {
    leftovers.forEach(each -> serving.settle(each.of(), each.runs(), each.type(), false));
    reply.done(answer);
  }
}
