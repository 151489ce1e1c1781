package dev.quorumlog.broker.core.transaction;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.common.collect.Sets;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.internal.GroupName;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.StoredTransaction;
import dev.quorumlog.internal.StoredTransaction.Ending;
import dev.quorumlog.internal.StoredTransaction.Outcome;
import dev.quorumlog.internal.StoredTransaction.Previous;
import dev.quorumlog.internal.StoredTransaction.Run;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.v1.ErrorCode;
import java.util.Collection;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;

/** Every way in which a transactional id's row changes. Callers have checked who is asking. */
record Transitions(TransactionContext context, Term term, Ledger ledger) {
  /** Kafka's epochs have 16 bits, and the highest is kept for the marker that fences this one. */
  static final int LAST_EPOCH = Short.MAX_VALUE - 1;

  static final int REMEMBERED_RUNS = 64;
  private static final int MAX_EXPECTED = 256;

  TransactionalId create(String name, int timeoutMillis) {
    StoredTransaction.Builder row =
        StoredTransaction.newBuilder().setTimeoutMs(timeoutMillis).setUsedMs(now());
    newProducerId(row);
    return ledger.create(name, row.build());
  }

  /** Takes up an id from the coordinator before. */
  void inherit(TransactionalId id) {
    id.mayBeOpen = id.row.getExpectedCount() > 0;
    if (id.row.getGeneration() != generation()) {
      // An override may have undone decisions, so neither its numbers nor its epochs can go on.
      cutShort(id);
    } else if (id.row.hasOpen()) {
      if (id.mayBeOpen) {
        presumeOpen(id);
      }
      watch(id);
    }
  }

  /** Adds partitions to the open transaction, or begins one with them. */
  void add(TransactionalId id, SortedSet<GroupId> partitions) {
    SortedSet<GroupId> all = TransactionalId.groups(id.row.getOpen().getPartitionsList());
    SortedSet<GroupId> added = new TreeSet<>(Sets.difference(partitions, all));
    if (added.isEmpty()) {
      return;
    }
    checkRoom(id, all.size() + added.size());
    if (id.mayBeOpen) {
      presumeOpen(id);
      add(id, partitions);
      return;
    }
    boolean expected = TransactionalId.groups(id.row.getExpectedList()).containsAll(added);
    StoredTransaction row = opened(id, added);
    if (expected) {
      ledger.putLazily(id, row);
    } else {
      ledger.put(id, row);
    }
    watch(id);
  }

  /** Starts the open transaction's timeout again, within the longest that any may have. */
  void prolong(TransactionalId id) {
    if (id.row.hasOpen()) {
      StoredTransaction.Builder row = id.row.toBuilder();
      long latest =
          row.getOpen().getStartedMs()
              + context.metadata().settings().transactionMaxTimeoutMillis();
      row.getOpenBuilder().setDeadlineMs(Math.min(latest, now() + row.getTimeoutMs()));
      ledger.put(id, row.build());
    }
  }

  /** Takes it that the coordinator before did admit the partitions that it expected. */
  void presumeOpen(TransactionalId id) {
    id.mayBeOpen = false;
    SortedSet<GroupId> missing = TransactionalId.groups(id.row.getExpectedList());
    missing.removeAll(TransactionalId.groups(id.row.getOpen().getPartitionsList()));
    ledger.putLazily(id, opened(id, missing));
    watch(id);
  }

  /** Ends the open transaction as its producer asks. An abort needs none to be open. */
  void end(TransactionalId id, boolean commit, boolean keepEpoch) {
    Outcome outcome = commit ? Outcome.COMMITTED : Outcome.ABORTED;
    StoredTransaction.Builder row = decided(id, outcome, keepEpoch);
    // A producer's next transaction tends to write where its last did.
    List<GroupName> touched = id.row.getOpen().getPartitionsList();
    boolean expects = !keepEpoch && touched.size() <= MAX_EXPECTED;
    StoredTransaction ended = row.addAllExpected(expects ? touched : List.of()).build();
    ledger.put(id, ended);
  }

  /** Aborts the open transaction behind its producer's back, and refuses the rest of it. */
  void cutShort(TransactionalId id) {
    ledger.put(id, decided(id, Outcome.CUT_SHORT, false).build());
  }

  /** Gives the id a new epoch, for a new producer or for its holder, and aborts what is open. */
  void renew(TransactionalId id, int timeoutMillis, boolean byHolder) {
    StoredTransaction.Builder row = decided(id, Outcome.NONE, false).setTimeoutMs(timeoutMillis);
    ledger.put(id, (byHolder ? row : row.clearPrevious()).build());
  }

  /** These partitions need that transaction's marker no more. */
  void marked(TransactionalId id, long number, Collection<GroupId> partitions) {
    StoredTransaction.Builder row = id.row.toBuilder().clearEndings();
    for (Ending ending : id.row.getEndingsList()) {
      SortedSet<GroupId> left = TransactionalId.groups(ending.getPartitionsList());
      if (ending.getMarker().getNumber() == number) {
        partitions.forEach(left::remove);
      }
      if (!left.isEmpty()) {
        row.addEndings(
            ending.toBuilder().clearPartitions().addAllPartitions(TransactionalId.names(left)));
      }
    }
    ledger.putLazily(id, row.build());
  }

  Marker marker(long producerId, int epoch, long number, boolean commit) {
    return Marker.newBuilder()
        .setProducerId(producerId)
        .setProducerEpoch(epoch)
        .setNumber(number)
        .setCommit(commit)
        .setCoordinatorEpoch((int) context.term())
        .build();
  }

  private StoredTransaction opened(TransactionalId id, Collection<GroupId> added) {
    StoredTransaction.Builder row = id.row.toBuilder();
    if (!row.hasOpen()) {
      row.setNumber(row.getNumber() + 1)
          .setUsedMs(now())
          .getOpenBuilder()
          .setStartedMs(now())
          .setDeadlineMs(now() + row.getTimeoutMs());
    }
    row.getOpenBuilder().addAllPartitions(TransactionalId.names(added));
    return row.build();
  }

  private StoredTransaction.Builder decided(
      TransactionalId id, Outcome outcome, boolean keepEpoch) {
    if (id.mayBeOpen) {
      presumeOpen(id);
    }
    StoredTransaction old = id.row;
    StoredTransaction.Builder row =
        old.toBuilder()
            .clearOpen()
            .clearExpected()
            .setUsedMs(now())
            .setLast(outcome)
            .setLastKeptEpoch(keepEpoch);
    if (old.hasOpen()) {
      boolean commit = outcome == Outcome.COMMITTED;
      int epoch = keepEpoch ? old.getEpoch() : old.getEpoch() + 1;
      row.addEndings(
          Ending.newBuilder()
              .setMarker(marker(old.getProducerId(), epoch, old.getNumber(), commit))
              .setStartedMs(old.getOpen().getStartedMs())
              .addAllPartitions(old.getOpen().getPartitionsList()));
      if (commit) {
        rememberCommit(row);
      }
    }
    if (!keepEpoch) {
      row.setEpoch(old.getEpoch() + 1)
          .setPrevious(
              Previous.newBuilder()
                  .setProducerId(old.getProducerId())
                  .setEpoch(old.getEpoch())
                  .setOutcome(outcome));
      if (old.getEpoch() >= LAST_EPOCH || old.getGeneration() != generation()) {
        newProducerId(row);
      }
    }
    return row;
  }

  private static void rememberCommit(StoredTransaction.Builder row) {
    int at = row.getCommitsCount() - 1;
    Run last = at < 0 ? null : row.getCommits(at);
    long number = row.getNumber();
    if (last != null
        && last.getProducerId() == row.getProducerId()
        && last.getLast() == number - 1) {
      row.setCommits(at, last.toBuilder().setLast(number));
      return;
    }
    row.addCommits(
        Run.newBuilder().setProducerId(row.getProducerId()).setFirst(number).setLast(number));
    if (row.getCommitsCount() > REMEMBERED_RUNS) {
      row.removeCommits(0);
    }
  }

  private void newProducerId(StoredTransaction.Builder row) {
    row.setProducerId(context.random().nextLong(Long.MAX_VALUE))
        .setEpoch(0)
        .setGeneration(generation());
  }

  private void checkRoom(TransactionalId id, int partitions) {
    Limits.checkCount(
        "partitions in one transaction", partitions, Limits.PARTITIONS_IN_TRANSACTION);
    boolean begins = !id.row.hasOpen();
    if (begins && id.row.getEndingsCount() >= Limits.ENDINGS) {
      throw stillEnding(id);
    }
    if ((begins && ledger.openTransactions() >= Limits.OPEN_TRANSACTIONS)
        || ledger.bytes() >= 2L * Limits.ID_BYTES) {
      throw new RefusedException(
          ErrorCode.CONCURRENT_TRANSACTIONS,
          "This coordinator has its limit of %d open transactions, or of %d bytes. Try again."
              .formatted(Limits.OPEN_TRANSACTIONS, 2 * Limits.ID_BYTES));
    }
  }

  RefusedException stillEnding(TransactionalId id) {
    return new RefusedException(
        ErrorCode.CONCURRENT_TRANSACTIONS,
        "An earlier transaction of %s is still being ended in %s. Try again."
            .formatted(
                quote(id.name),
                id.unmarked().findFirst().map(context.metadata()::label).orElse("a partition")));
  }

  /** The log's clock never gains, so no transaction times out early, whoever has led meanwhile. */
  private void watch(TransactionalId id) {
    long left = id.row.getOpen().getDeadlineMs() - now();
    term.schedule(id.name, context.nowMillis() + left, () -> timeOut(id.name));
  }

  private void timeOut(String name) {
    TransactionalId id = ledger.find(name);
    if (id == null || !id.row.hasOpen()) {
      return;
    }
    if (now() >= id.row.getOpen().getDeadlineMs()) {
      cutShort(id);
    } else {
      watch(id);
    }
  }

  private int generation() {
    return Terms.generationOf(context.term());
  }

  private long now() {
    return context.logTimeMillis();
  }
}
