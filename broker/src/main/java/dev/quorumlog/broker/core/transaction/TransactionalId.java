package dev.quorumlog.broker.core.transaction;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.internal.GroupName;
import dev.quorumlog.internal.StoredTransaction;
import dev.quorumlog.internal.StoredTransaction.Ending;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.TransactionalProducer;
import java.util.Collection;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One transactional id, as its coordinator holds it in one term. */
final class TransactionalId {
  final String name;

  /** All that this term has decided, stored yet or not. Only {@link Ledger} sets it. */
  StoredTransaction row;

  /** An earlier coordinator may have opened a transaction in the expected partitions, unwritten. */
  boolean mayBeOpen;

  /** When the newest Kafka connection that has used the id in this term was opened. */
  long connectedAt = Long.MIN_VALUE;

  /** The last epoch at which a commit came before any transaction, and was told to try again. */
  int sentBackEpoch = -1;

  /** Markers are on their way, or written, for every transaction up to this number. */
  long markedThrough;

  TransactionalId(String name, StoredTransaction row) {
    this.name = name;
    this.row = row;
  }

  boolean isHeldBy(long producerId, int epoch) {
    return row.getProducerId() == producerId && row.getEpoch() == epoch;
  }

  boolean wasHeldBy(long producerId, int epoch) {
    return row.hasPrevious()
        && row.getPrevious().getProducerId() == producerId
        && row.getPrevious().getEpoch() == epoch;
  }

  /** Refuses all but the producer that holds the id, and says why. */
  void requireHolder(long producerId, int epoch) {
    if (isHeldBy(producerId, epoch)) {
      return;
    }
    if (wasHeldBy(producerId, epoch)
        && row.getPrevious().getOutcome() == StoredTransaction.Outcome.CUT_SHORT) {
      throw new RefusedException(
          ErrorCode.INVALID_PRODUCER_EPOCH,
          ("The transaction of %s was aborted: it outlasted its timeout of %d ms, or an operator"
                  + " ended it. Abort it and begin another.")
              .formatted(quote(name), row.getTimeoutMs()));
    }
    boolean known =
        producerId == row.getProducerId()
            || (row.hasPrevious() && producerId == row.getPrevious().getProducerId());
    throw known ? fenced() : unknown(name);
  }

  RefusedException fenced() {
    return new RefusedException(
        ErrorCode.PRODUCER_FENCED,
        "The transactional id %s has passed to a newer producer or epoch.".formatted(quote(name)));
  }

  static RefusedException unknown(String name) {
    return new RefusedException(
        ErrorCode.INVALID_PRODUCER_ID_MAPPING,
        ("The transactional id %s does not belong to this producer id. It may have been idle for"
                + " longer than transactional.id.expiration.ms. Start a new producer.")
            .formatted(quote(name)));
  }

  TransactionalProducer holder() {
    return TransactionalProducer.newBuilder()
        .setTransactionalId(name)
        .setProducerId(row.getProducerId())
        .setProducerEpoch(row.getEpoch())
        .build();
  }

  /** The partitions that have yet to acknowledge how an earlier transaction ended. */
  Stream<GroupId> unmarked() {
    return row.getEndingsList().stream()
        .flatMap(ending -> ending.getPartitionsList().stream())
        .map(GroupId::of);
  }

  @Nullable Ending ending(long number) {
    return row.getEndingsList().stream()
        .filter(ending -> ending.getMarker().getNumber() == number)
        .findFirst()
        .orElse(null);
  }

  boolean isIdle() {
    return !row.hasOpen() && row.getEndingsCount() == 0;
  }

  static SortedSet<GroupId> groups(List<GroupName> names) {
    return names.stream().map(GroupId::of).collect(Collectors.toCollection(TreeSet::new));
  }

  static List<GroupName> names(Collection<GroupId> groups) {
    return groups.stream().map(GroupId::toName).toList();
  }
}
