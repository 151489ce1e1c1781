package dev.quorumlog.broker.core.transaction;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.internal.ResolveResponse;
import dev.quorumlog.internal.StoredTransaction.Ending;
import dev.quorumlog.v1.ErrorCode;
import java.util.SortedSet;

/** What the partitions of a transaction, offsets partitions too, ask of its coordinator. */
record ParticipantCalls(Ledger ledger, Transitions transitions) {
  void admit(AdmitRequest request, Reply<AdmitResponse> reply) {
    // Kafka's producers know only one code for a write with an old epoch.
    Reply<AdmitResponse> translated =
        Reply.of(
            reply::done,
            refusal ->
                reply.refuse(
                    refusal.getCode() == ErrorCode.PRODUCER_FENCED
                        ? refusal.toBuilder().setCode(ErrorCode.INVALID_PRODUCER_EPOCH).build()
                        : refusal));
    ledger.decide(request.getTransactionalId(), translated, () -> admit(request));
  }

  private AdmitResponse admit(AdmitRequest request) {
    TransactionalId id = ledger.require(request.getTransactionalId());
    id.requireHolder(request.getProducerId(), request.getProducerEpoch());
    SortedSet<GroupId> partitions = TransactionalId.groups(request.getPartitionsList());
    if (request.getAdd()) {
      transitions.add(id, partitions);
    }
    if (!id.row.hasOpen()) {
      throw new RefusedException(
          ErrorCode.INVALID_TXN_STATE,
          "%s has no open transaction for this to be part of.".formatted(quote(id.name)));
    }
    partitions.removeAll(TransactionalId.groups(id.row.getOpen().getPartitionsList()));
    return AdmitResponse.newBuilder()
        .setNumber(id.row.getNumber())
        .addAllNotAdded(TransactionalId.names(partitions))
        .addAllEarlier(
            id.row.getEndingsList().stream()
                .map(Ending::getMarker)
                .filter(marker -> marker.getProducerId() == request.getProducerId())
                .toList())
        .build();
  }

  void resolve(ResolveRequest request, Reply<ResolveResponse> reply) {
    ledger.decide(request.getTransactionalId(), reply, () -> resolve(request));
  }

  private ResolveResponse resolve(ResolveRequest request) {
    TransactionalId id = ledger.find(request.getTransactionalId());
    long producerId = request.getProducerId();
    long number = request.getNumber();
    if (id != null && id.row.getProducerId() == producerId) {
      if (id.mayBeOpen && number == id.row.getNumber() + 1) {
        transitions.presumeOpen(id);
      }
      if (id.row.hasOpen() && number == id.row.getNumber()) {
        if (!request.getAbort()) {
          return ResolveResponse.getDefaultInstance();
        }
        transitions.cutShort(id);
      }
    }
    Ending ending = id == null ? null : id.ending(number);
    Marker marker =
        ending != null && ending.getMarker().getProducerId() == producerId
            ? ending.getMarker()
            : transitions.marker(
                producerId,
                request.getProducerEpoch(),
                number,
                id != null && hasCommitted(id, producerId, number));
    return ResolveResponse.newBuilder().setMarker(marker).build();
  }

  private static boolean hasCommitted(TransactionalId id, long producerId, long number) {
    return id.row.getCommitsList().stream()
        .anyMatch(
            run ->
                run.getProducerId() == producerId
                    && run.getFirst() <= number
                    && number <= run.getLast());
  }
}
