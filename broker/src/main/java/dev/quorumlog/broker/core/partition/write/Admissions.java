package dev.quorumlog.broker.core.partition.write;

import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.TransactionLeader;
import dev.quorumlog.broker.core.partition.transaction.Coordinators;
import dev.quorumlog.broker.core.partition.transaction.Transactions;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.OpenTransactionRecord;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Holds a transaction's first batch in a partition, and its producer's later ones, until the
 * coordinator has promised a marker for it. So no transaction is opened that nobody will end.
 */
final class Admissions {
  /** Batches, on this node. */
  private static final int MAX_WAITING = 50_000;

  private static final int RETRY_MILLIS = 20;

  /** After this long the producer is told to try again, rather than left to time out. */
  private static final int PATIENCE_MILLIS = 5000;

  /** The coordinator's promise to end the transaction that a producer has at an epoch. */
  record Promise(long number, int producerEpoch, String transactionalId) {
    boolean covers(BatchWrite.@Nullable Transaction transaction, BatchHeader header) {
      return transaction != null
          && transaction.id().equals(transactionalId)
          && header.producerEpoch() == producerEpoch;
    }
  }

  private record Key(GroupId group, long term, long producerId) {}

  /** What one call to a coordinator asks about. */
  private record Question(BatchWrite.Transaction transaction, long producerId, int producerEpoch) {
    Question(BatchWrite.Transaction transaction, BatchHeader header) {
      this(transaction, header.producerId(), header.producerEpoch());
    }
  }

  private record Waiter(Question question, Reply<Promise> reply) {}

  private final Services services;
  private final Coordinators coordinators;
  private final Map<Key, Admission> pending = new LinkedHashMap<>();
  private Map<Question, List<Admission>> unasked = new LinkedHashMap<>();
  private int waiting;

  Admissions(Services services, Coordinators coordinators) {
    this.services = services;
    this.coordinators = coordinators;
  }

  /** Puts a batch behind those of its producer that wait, if any do. */
  boolean joinsQueue(
      Partition partition,
      Leadership leadership,
      BatchWrite.Transaction transaction,
      BatchHeader header,
      Reply<Promise> batch) {
    Admission admission =
        pending.isEmpty() ? null : pending.get(key(partition, leadership, header.producerId()));
    if (admission != null && hasRoom(batch)) {
      admission.add(new Question(transaction, header), batch);
    }
    return admission != null;
  }

  /** Replies in a task that may append, once the producer has no earlier transaction open. */
  void ask(
      Partition partition,
      Leadership leadership,
      BatchWrite.Transaction transaction,
      BatchHeader header,
      Reply<Promise> batch) {
    if (hasRoom(batch)) {
      var admission =
          new Admission(
              key(partition, leadership, header.producerId()),
              partition.proposals().transactions(leadership),
              new Question(transaction, header));
      admission.add(admission.question, batch);
      pending.put(admission.key, admission);
      askSoon(admission);
    }
  }

  /** A marker has come, which may have overtaken the answer that admits its transaction. */
  void ended(Partition partition, Leadership leadership, Marker marker) {
    Admission admission = pending.get(key(partition, leadership, marker.getProducerId()));
    if (admission != null) {
      admission.endedThrough = Math.max(admission.endedThrough, marker.getNumber());
    }
  }

  private boolean hasRoom(Reply<Promise> batch) {
    if (waiting >= MAX_WAITING) {
      batch.refuse(
          Refusals.of(
              ErrorCode.REQUEST_TIMED_OUT,
              MAX_WAITING + " batches already wait for their transactions' coordinators."));
    }
    return waiting < MAX_WAITING;
  }

  private static Key key(Partition partition, Leadership leadership, long producerId) {
    return new Key(partition.replica().group(), leadership.term(), producerId);
  }

  /** The partitions of one request then share a call. */
  private void askSoon(Admission admission) {
    if (unasked.isEmpty()) {
      services.timers().soon(this::askAll);
    }
    unasked.computeIfAbsent(admission.question, absent -> new ArrayList<>()).add(admission);
  }

  private void askAll() {
    Map<Question, List<Admission>> questions = unasked;
    unasked = new LinkedHashMap<>();
    questions.forEach(this::call);
  }

  private void call(Question question, List<Admission> admissions) {
    AdmitRequest.Builder request =
        AdmitRequest.newBuilder()
            .setTransactionalId(question.transaction().id())
            .setAdd(question.transaction().addsPartition())
            .setProducerId(question.producerId())
            .setProducerEpoch(question.producerEpoch());
    admissions.forEach(admission -> request.addPartitions(admission.key.group().toName()));
    coordinators.admit(
        request.build(),
        Reply.of(
            response -> admissions.forEach(admission -> admission.answered(response)),
            refusal -> admissions.forEach(admission -> admission.refused(refusal))));
  }

  /** The batches of one producer that wait in one partition. */
  private final class Admission {
    private final Key key;
    private final TransactionLeader leader;
    private final List<Waiter> batches = new ArrayList<>(1);
    private final long giveUpAt = services.nowMillis() + PATIENCE_MILLIS;

    /** That of the first batch. */
    private Question question;

    private long endedThrough;

    Admission(Key key, TransactionLeader leader, Question question) {
      this.key = key;
      this.leader = leader;
      this.question = question;
    }

    void add(Question its, Reply<Promise> batch) {
      waiting++;
      batches.add(new Waiter(its, batch));
    }

    void answered(AdmitResponse response) {
      if (response.getNotAddedList().contains(key.group().toName())) {
        fail(ErrorCode.INVALID_TXN_STATE, "The partition has not been added to the transaction.");
      } else {
        leader.whenWritable(Reply.of(unused -> {}, this::fail), () -> admit(response));
      }
    }

    /** No batch has been written, whatever has become of the call. */
    void refused(Refusal refusal) {
      if (!mayPass(refusal.getCode())) {
        fail(refusal.getCode(), refusal.getMessage());
      } else if (services.nowMillis() < giveUpAt) {
        services.timers().after(RETRY_MILLIS, () -> askSoon(this));
      } else {
        // Every client retries a write after this code.
        fail(
            ErrorCode.NOT_ENOUGH_REPLICAS,
            "The transaction's coordinator has not admitted the batch. " + refusal.getMessage());
      }
    }

    private void admit(AdmitResponse response) {
      long number = response.getNumber();
      response.getEarlierList().forEach(leader::end);
      OpenTransactionRecord open = leader.open(key.producerId());
      if (number <= endedThrough) {
        fail(ErrorCode.INVALID_TXN_STATE, "The transaction has ended.");
      } else if (open == null || open.getNumber() == number) {
        leader.confirm(key.producerId());
        var promise = new Promise(number, question.producerEpoch(), question.transaction().id());
        pending.remove(key);
        waiting -= batches.size();
        batches.forEach(batch -> batch.reply().done(promise));
      } else if (Transactions.isUncoordinated(open)) {
        leader.abort(open);
        admit(response);
      } else {
        // An unclean election has discarded its marker.
        leader.resolve(open, false, Reply.of(marker -> resolved(response), this::refused));
      }
    }

    private void resolved(AdmitResponse response) {
      OpenTransactionRecord open = leader.open(key.producerId());
      if (open != null && open.getNumber() != response.getNumber()) {
        fail(ErrorCode.INVALID_TXN_STATE, "The producer has another transaction open here.");
      } else {
        admit(response);
      }
    }

    private void fail(ErrorCode code, String message) {
      fail(Refusals.of(code, message));
    }

    /** What refuses a fenced producer says nothing of its successor, which has the same id. */
    private void fail(Refusal refusal) {
      Predicate<Waiter> asked = batch -> batch.question().equals(question);
      List<Waiter> refused = batches.stream().filter(asked).toList();
      batches.removeIf(asked);
      waiting -= refused.size();
      if (batches.isEmpty()) {
        pending.remove(key);
      } else {
        question = batches.get(0).question();
        askSoon(this);
      }
      refused.forEach(batch -> batch.reply().refuse(refusal));
    }
  }

  private static boolean mayPass(ErrorCode code) {
    return switch (code) {
      case CONCURRENT_TRANSACTIONS,
          COORDINATOR_LOAD_IN_PROGRESS,
          COORDINATOR_NOT_AVAILABLE,
          NOT_COORDINATOR,
          NOT_LEADER_OR_FOLLOWER,
          BROKER_NOT_AVAILABLE,
          NETWORK_EXCEPTION,
          REQUEST_TIMED_OUT,
          THROTTLING_QUOTA_EXCEEDED ->
          true;
      default -> false;
    };
  }
}
