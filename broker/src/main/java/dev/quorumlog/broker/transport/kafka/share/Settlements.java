package dev.quorumlog.broker.transport.kafka.share;

import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Settlement;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.kafka.common.Uuid;

/** Turns one request's acknowledgements into settlements, and their results into codes. */
final class Settlements {
  /** By Kafka's numbers. The first is for an offset that holds no record. */
  private static final List<Acknowledgement.Type> TYPES =
      List.of(
          Acknowledgement.Type.ACCEPT,
          Acknowledgement.Type.ACCEPT,
          Acknowledgement.Type.RELEASE,
          Acknowledgement.Type.REJECT,
          Acknowledgement.Type.RENEW);

  /** Offsets, with one type for all of them or one for each. */
  record Batch(long firstOffset, long lastOffset, List<Byte> types) {}

  /** A partition, as the client named it. */
  record Named(Uuid topicId, int partition) {}

  private final boolean mayRenew;
  private final List<Settlement.Builder> settlements = new ArrayList<>();
  private final List<Named> names = new ArrayList<>();

  Settlements(boolean mayRenew) {
    this.mayRenew = mayRenew;
  }

  boolean isEmpty() {
    return names.isEmpty();
  }

  void add(Uuid topicId, int partition, List<Batch> batches) {
    var settlement =
        Settlement.newBuilder().setTopicId(TopicIds.fromUuid(topicId)).setPartition(partition);
    batches.forEach(batch -> addRuns(batch, settlement));
    settlements.add(settlement);
    names.add(new Named(topicId, partition));
  }

  AcquireRequest.Builder addTo(AcquireRequest.Builder request) {
    settlements.forEach(each -> request.addSettlements(each.setLockId(request.getLockId())));
    return request;
  }

  void forEachResult(Outcome<AcquireResponse> outcome, BiConsumer<Named, Refusal> action) {
    for (int index = 0; index < names.size(); index++) {
      action.accept(
          names.get(index),
          outcome.isRefused() ? outcome.refusal() : outcome.value().getSettled(index));
    }
  }

  /** What is malformed gets no type, and the coordinator then refuses the whole partition. */
  private void addRuns(Batch batch, Settlement.Builder settlement) {
    List<Byte> types = batch.types();
    long first = batch.firstOffset();
    if (types.size() == 1) {
      addRun(settlement, first, batch.lastOffset(), typeOf(types.get(0)));
    } else if (types.isEmpty() || batch.lastOffset() - first + 1 != types.size()) {
      addRun(settlement, first, batch.lastOffset(), Acknowledgement.Type.UNSPECIFIED);
    } else {
      int from = 0;
      for (int index = 1; index <= types.size(); index++) {
        if (index == types.size() || !types.get(index).equals(types.get(from))) {
          addRun(settlement, first + from, first + index - 1, typeOf(types.get(from)));
          from = index;
        }
      }
    }
  }

  private static void addRun(
      Settlement.Builder to, long first, long last, Acknowledgement.Type type) {
    if (to.getRunsCount() >= Limits.CALLS) {
      throw new BadRequestException(
          "it acknowledges more than " + Limits.CALLS + " runs of records in one partition");
    }
    to.addRuns(
        Settlement.Run.newBuilder()
            .setFirstOffset(first)
            .setLastOffset(last)
            .setType(type)
            .build());
  }

  private Acknowledgement.Type typeOf(byte number) {
    boolean known = number >= 0 && number < TYPES.size() - (mayRenew ? 0 : 1);
    return known ? TYPES.get(number) : Acknowledgement.Type.UNSPECIFIED;
  }
}
