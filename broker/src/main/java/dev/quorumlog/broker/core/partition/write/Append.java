package dev.quorumlog.broker.core.partition.write;

import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.settings.TopicSettings;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.Producers;
import dev.quorumlog.broker.core.partition.TransactionLeader;
import dev.quorumlog.broker.core.partition.transaction.Transactions;
import dev.quorumlog.broker.core.partition.write.Admissions.Promise;
import dev.quorumlog.broker.core.partition.write.UnknownProducers.Offer;
import dev.quorumlog.broker.core.replica.DiskSpace;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.internal.OpenTransactionRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteResult;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One batch on its way into a partition, from the moment that the leader can take it. */
final class Append {
  private final Partition partition;
  private final Writes.Shared shared;
  private final BatchWrite.@Nullable Transaction transaction;
  private final Replica replica;
  private final Services services;

  /** Without it, a producer that the partition has never known must start at 0. */
  private final @Nullable UnknownProducers resuming;

  private final BatchRules.Verdict verdict;
  private final CheckedBatch batch;
  private final Acks acks;
  private final long deadline;
  private final Reply<WriteResult> reply;

  Append(
      Partition partition,
      Writes.Shared shared,
      BatchWrite write,
      BatchRules.Verdict verdict,
      Acks acks,
      long deadline,
      Reply<WriteResult> reply) {
    this.partition = partition;
    this.shared = shared;
    transaction = write.transaction();
    resuming = write.mayResume() ? shared.unknownProducers() : null;
    this.verdict = verdict;
    batch = verdict.batch();
    // A commit must not rest on a batch that a failover could take.
    this.acks = batch.header().isTransactional() ? Acks.ACKS_ALL : acks;
    this.deadline = deadline;
    this.reply = reply;
    replica = partition.replica();
    services = replica.services();
  }

  void start(Leadership leadership) {
    start(leadership, null);
  }

  /** A transaction's first batch is judged twice: before its coordinator is asked, and after. */
  private void start(Leadership leadership, @Nullable Promise promise) {
    if (transaction != null
        && batch.header().isTransactional()
        && shared
            .admissions()
            .joinsQueue(partition, leadership, transaction, batch.header(), admitted(leadership))) {
      return;
    }
    Topic topic = services.metadata().requireTopic("", replica.group().topic());
    Refusal closed = promise == null ? null : topic.refusalOfWriters();
    if (closed != null) {
      reply.refuse(closed);
      return;
    }
    TopicSettings settings = topic.settings();
    BatchHeader header = batch.header();
    Producers.Producer producer =
        header.hasSequence() ? partition.producers().latest(header.producerId()) : null;
    // A retry must learn that it was written, whatever would refuse a new batch now.
    Producers.Batch original =
        producer != null && producer.epoch() == header.producerEpoch()
            ? producer.find(header)
            : null;
    if (original != null) {
      answerRetry(leadership, original, settings);
      return;
    }
    if (producer != null && producer.hasPassed(header)) {
      findOriginal(leadership, producer, settings);
      return;
    }
    Offer offer =
        resuming != null && header.hasSequence() && producer == null && !startsAtZero(leadership)
            ? resuming.note(replica.group(), leadership.term(), header)
            : null;
    if (verdict.refusal() != null) {
      reply.done(refused(verdict.refusal()).addAllRecordErrors(verdict.recordErrors()).build());
      return;
    }
    Refusal refusal = objection(replica, leadership, acks);
    if (refusal == null && header.hasSequence() && offer != Offer.LOWEST_AGAIN) {
      refusal = checkSequence(leadership, producer, header);
      if (refusal != null && offer == Offer.LOWEST_SO_FAR) {
        // Every client retries after this code, and looks its topic up first.
        refusal =
            Refusals.of(
                ErrorCode.NOT_LEADER_OR_FOLLOWER,
                "%s does not know this producer. Send sequence %s again if no earlier batch is unanswered."
                    .formatted(replica, header.baseSequence()));
      }
    }
    if (refusal == null) {
      appendIfAdmitted(leadership, settings, promise);
    } else if (refusal.getCode() == ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER) {
      refuseOnceProved(leadership, refusal, reply);
    } else {
      reply.refuse(refusal);
    }
  }

  private void answerRetry(
      Leadership leadership, Producers.Batch original, TopicSettings settings) {
    long appendTime = settings.logAppendTime() ? original.timestamp() : -1;
    answer(leadership, original.index(), original.baseOffset(), appendTime);
  }

  private void findOriginal(
      Leadership leadership, Producers.Producer producer, TopicSettings settings) {
    Reply<WriteResult> uncertain =
        Reply.of(
            reply::done, why -> reply.refuse(why.toBuilder().setMayHaveBeenWritten(true).build()));
    Reply<Optional<Producers.Batch>> searched =
        uncertain.after(
            found -> {
              if (replica.leadership() != leadership) {
                uncertain.refuse(replica.explain().notLeader());
              } else if (found.isPresent()) {
                answerRetry(leadership, found.get(), settings);
              } else if (producer.vouchesFor(batch.header())) {
                answerWithoutOffset(leadership, producer.last().index());
              } else {
                refuseOnceProved(leadership, outOfOrder(producer.nextSequence()), uncertain);
              }
            });
    long oldest = producer.batches().get(0).index();
    leadership.await(
        Leadership.Until.SYNCED_HERE,
        oldest,
        deadline,
        reply.after(synced -> shared.searches().find(partition, oldest, batch.header(), searched)));
  }

  /** Kafka's clients take this refusal for an acknowledgement, so it waits as one would. */
  private void answerWithoutOffset(Leadership leadership, long lastIndex) {
    Refusal written =
        Refusals.uncertain(
            ErrorCode.DUPLICATE_SEQUENCE_NUMBER,
            "Sequence "
                + batch.header().baseSequence()
                + " was written before, too long ago for its offset to be known.");
    leadership.await(until(), lastIndex, deadline, reply.after(held -> reply.refuse(written)));
  }

  private Leadership.Until until() {
    return acks == Acks.ACKS_ALL ? Leadership.Until.HELD : Leadership.Until.SYNCED_HERE;
  }

  /** A leader that has been deposed unawares sees gaps that its successor has filled. */
  private void refuseOnceProved(Leadership leadership, Refusal refusal, Reply<WriteResult> to) {
    leadership.confirm(deadline, to.after(index -> to.refuse(refusal)));
  }

  private Reply<Promise> admitted(Leadership leadership) {
    // The promise may be one that an earlier batch in the queue asked for.
    return reply.after(
        promise ->
            reply.runOrRefuse(
                () ->
                    start(
                        leadership, promise.covers(transaction, batch.header()) ? promise : null)));
  }

  private void appendIfAdmitted(
      Leadership leadership, TopicSettings settings, @Nullable Promise promise) {
    BatchHeader header = batch.header();
    if (!header.isTransactional() && !partition.proposals().hasTransactions()) {
      append(leadership, settings, null);
      return;
    }
    TransactionLeader leader = partition.proposals().transactions(leadership);
    OpenTransactionRecord open = leader.open(header.producerId());
    if (transaction == null || !header.isTransactional()) {
      if (open != null && !Transactions.isUncoordinated(open)) {
        reply.refuse(
            Refusals.of(
                ErrorCode.INVALID_TXN_STATE,
                "The producer has a transaction open in %s, so its batches must be transactional."
                    .formatted(replica)));
      } else {
        leader.abortRestored();
        append(leadership, settings, null);
      }
    } else if (open != null
        && !Transactions.isUncoordinated(open)
        && (promise != null
            || (open.getTransactionalId().equals(transaction.id())
                && open.getProducerEpoch() == header.producerEpoch()
                && !leader.isInDoubt(header.producerId())))) {
      append(leadership, settings, null);
    } else if (open == null && leader.isSearching()) {
      reply.refuse(
          Refusals.of(
              ErrorCode.REQUEST_TIMED_OUT,
              replica + " is settling its transactions after an unclean election. Try again."));
    } else if (open == null && promise != null) {
      leader.abortRestored();
      if (leader.isFull()) {
        reply.refuse(
            Refusals.of(
                ErrorCode.THROTTLING_QUOTA_EXCEEDED,
                "%s has %s transactions open, which is its limit. Try again."
                    .formatted(replica, TransactionLeader.MAX_OPEN)));
      } else {
        append(leadership, settings, promise);
      }
    } else {
      shared.admissions().ask(partition, leadership, transaction, header, admitted(leadership));
    }
  }

  /** In version 2 each transaction has an epoch of its own, and so a sequence that starts at 0. */
  private boolean startsAtZero(Leadership leadership) {
    return transaction != null
        && transaction.addsPartition()
        && batch.header().isTransactional()
        && partition.proposals().transactions(leadership).open(batch.header().producerId()) == null;
  }

  private void append(Leadership leadership, TopicSettings settings, @Nullable Promise begins) {
    long now = services.peers().lateTimeMillis();
    if (settings.logAppendTime()) {
      batch.setLogAppendTime(now);
    }
    long offset = partition.proposals().endOffset();
    long stamp = replica.clock().stampMillis();
    Entry entry =
        begins == null
            ? partition.proposals().append(leadership, batch, offset, stamp)
            : partition
                .proposals()
                .transactions(leadership)
                .begin(begins.number(), begins.transactionalId(), batch, offset, stamp);
    answer(leadership, entry.index(), offset, settings.logAppendTime() ? now : -1);
  }

  private void answer(Leadership leadership, long index, long baseOffset, long appendTime) {
    WriteResult result =
        WriteResult.newBuilder()
            .setBaseOffset(baseOffset)
            .setLogAppendTime(appendTime)
            .setStartOffset(partition.startOffset())
            .build();
    Reply<WriteResult> to = reply;
    leadership.await(until(), index, deadline, to.after(held -> to.done(result)));
  }

  /** Why the partition takes no records now, if it does not. */
  static @Nullable Refusal objection(Replica replica, Leadership leadership, Acks acks) {
    Refusal shortage = acks == Acks.ACKS_ALL ? leadership.shortage() : null;
    NodeInfo full = shortage == null ? DiskSpace.blocker(replica) : null;
    return full == null
        ? shortage
        : Refusals.of(
            ErrorCode.KAFKA_STORAGE_ERROR,
            "The disk of broker %s, %s, is full. Free some space, shorten retention or delete a topic."
                .formatted(full.getId(), full.getDirectory()));
  }

  static WriteResult.Builder refused(Refusal refusal) {
    return Refusals.ofWrite(refusal).setStartOffset(-1);
  }

  private @Nullable Refusal checkSequence(
      Leadership leadership, Producers.@Nullable Producer producer, BatchHeader header) {
    if (producer == null && partition.producers().forgotSome() && !startsAtZero(leadership)) {
      return null;
    }
    if (producer != null && header.producerEpoch() < producer.epoch()) {
      return Refusals.of(
          ErrorCode.INVALID_PRODUCER_EPOCH,
          "Producer epoch %s has been replaced by %s."
              .formatted(header.producerEpoch(), producer.epoch()));
    }
    int expected =
        producer != null && header.producerEpoch() == producer.epoch()
            ? producer.nextSequence()
            : 0;
    return header.baseSequence() == expected ? null : outOfOrder(expected);
  }

  private Refusal outOfOrder(int expected) {
    return Refusals.of(
        ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER,
        "%s expects sequence %s from this producer, not %s."
            .formatted(replica, expected, batch.header().baseSequence()));
  }
}
