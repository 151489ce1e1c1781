package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkState;

import dev.quorumlog.v1.AddToTransactionRequest;
import dev.quorumlog.v1.CommitOffsetsInTransactionRequest;
import dev.quorumlog.v1.EndTransactionRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.InitTransactionsRequest;
import dev.quorumlog.v1.TransactionalProducer;
import dev.quorumlog.v1.TransactionsGrpc;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One producer's transactions, each under an epoch of its own. Any thread may write to the open
 * one, while one thread at a time begins and ends them.
 */
final class Transactions implements Identities {
  private enum State {
    /** The next transaction needs an epoch from the coordinator. */
    WITHOUT_EPOCH,
    READY,
    OPEN,
    ENDING,
    /** A commit got no answer. */
    IN_DOUBT
  }

  private final Brokers brokers;
  private final Duration timeout;
  private final Runnable flush;
  private final Runnable wakeSender;
  private volatile TransactionalProducer producer;
  private boolean hasHeldTheId;

  // This object's lock guards these, and is never held while a broker is asked.
  private State state = State.WITHOUT_EPOCH;
  private int writers;
  private boolean written;
  private volatile @Nullable QuorumlogException failure;

  Transactions(Brokers brokers, String id, Duration timeout, Runnable flush, Runnable wakeSender) {
    this.brokers = brokers;
    this.timeout = timeout;
    this.flush = flush;
    this.wakeSender = wakeSender;
    producer = TransactionalProducer.newBuilder().setTransactionalId(id).build();
  }

  String id() {
    return producer.getTransactionalId();
  }

  @Override
  public @Nullable Identity after(@Nullable Identity last) {
    return failure == null ? identity() : null;
  }

  Identity identity() {
    TransactionalProducer current = producer;
    return new Identity(current.getProducerId(), current.getProducerEpoch());
  }

  /** What keeps the open transaction from committing. It is final for every queued record. */
  @Override
  public @Nullable QuorumlogException failure() {
    return failure;
  }

  /** Notes that a part of the open transaction may be missing. */
  void fail(QuorumlogException cause) {
    // Not under the cause's own code, which would put the blame on records that did no wrong.
    boolean fenced = cause.code() == ErrorCode.PRODUCER_FENCED;
    failWith(
        new QuorumlogException(
            fenced ? ErrorCode.PRODUCER_FENCED : ErrorCode.TRANSACTION_ABORTABLE,
            "the transaction cannot commit, after " + cause.code() + ": " + cause.detail(),
            false,
            cause));
  }

  private synchronized void failWith(QuorumlogException reason) {
    if (failure == null) {
      failure = reason;
      wakeSender.run();
    }
  }

  void init() {
    if (state() != State.WITHOUT_EPOCH) {
      return;
    }
    var request =
        InitTransactionsRequest.newBuilder()
            .setProducer(producer)
            .setTimeoutMs(Time.millis(timeout))
            .setResume(hasHeldTheId);
    producer = call(TransactionsGrpc.getInitTransactionsMethod(), request.build()).getProducer();
    hasHeldTheId = true;
    enter(State.READY);
  }

  void begin() {
    init();
    synchronized (this) {
      checkState(state == State.READY, "commit or abort the last transaction first");
      failure = null;
      written = false;
      state = State.OPEN;
    }
  }

  /** Adds something to the open transaction, which cannot end meanwhile and fails if that does. */
  <T> T write(Supplier<T> action) {
    synchronized (this) {
      checkState(state == State.OPEN, "no transaction is open: call beginTransaction() first");
      if (failure != null) {
        throw failure.withOutcome(false);
      }
      writers++;
      written = true;
    }
    try {
      return action.get();
    } catch (QuorumlogException e) {
      fail(e);
      throw e;
    } finally {
      synchronized (this) {
        writers--;
        notifyAll();
      }
    }
  }

  /** Call it within {@link #write}. */
  boolean sendOffsets(CommitOffsetsInTransactionRequest.Builder offsets) {
    CommitOffsetsInTransactionRequest request = offsets.setProducer(producer).build();
    long deadline = Time.now() + brokers.timeout();
    for (int round = 1; request.getOffsetsCount() > 0; round++) {
      QuorumlogException refusal =
          Committer.firstRefusal(
              call(TransactionsGrpc.getCommitOffsetsInTransactionMethod(), request));
      if (refusal == null) {
        break;
      }
      if (!refusal.isRetriable() || Time.now() >= deadline) {
        throw refusal;
      }
      Futures.pause(Time.backoff(round));
    }
    return true;
  }

  void renew() {
    var request = AddToTransactionRequest.newBuilder().setProducer(producer).setRenew(true);
    State now = state();
    if (now == State.OPEN || now == State.ENDING) {
      call(TransactionsGrpc.getAddToTransactionMethod(), request.build());
    }
  }

  void commit() {
    State before = state();
    checkState(before != State.READY && before != State.WITHOUT_EPOCH, "no transaction is open");
    boolean inDoubt = before == State.IN_DOUBT;
    if (!inDoubt) {
      drain();
    }
    QuorumlogException doomed = failure;
    if (doomed != null) {
      throw abortedBy(doomed);
    }
    enter(State.IN_DOUBT);
    try {
      end(true);
    } catch (QuorumlogException e) {
      // A try that got no answer may have committed, whatever a later one is told.
      if (e.isRetriable() || inDoubt || e.mayHaveBeenWritten()) {
        throw e.withOutcome(true);
      }
      throw abortedBy(e);
    }
  }

  /** A transaction that is never asked to commit is aborted in the end, even if this cannot. */
  private QuorumlogException abortedBy(QuorumlogException cause) {
    QuorumlogException thrown = cause.withOutcome(false);
    try {
      endByAborting();
    } catch (QuorumlogException e) {
      thrown.addSuppressed(e);
    }
    return thrown;
  }

  void abort() {
    State before = state();
    if (before == State.OPEN || before == State.ENDING) {
      failWith(
          new QuorumlogException(
              ErrorCode.TRANSACTION_ABORTABLE, "its transaction was aborted", false));
      drain();
      endByAborting();
    } else if (before == State.IN_DOUBT) {
      // A new epoch settles it either way.
      enter(State.WITHOUT_EPOCH);
      init();
    }
  }

  /** Spares readers the wait for its timeout, once the producer has stopped sending. */
  void abandon(Duration limit) {
    State last = state();
    if ((last == State.OPEN || last == State.ENDING) && !limit.isZero()) {
      enter(State.WITHOUT_EPOCH);
      Futures.await(
          brokers
              .call(
                  TransactionsGrpc.getEndTransactionMethod(),
                  EndTransactionRequest.newBuilder().setProducer(producer).build(),
                  Retry.REPEATABLE_WRITE,
                  Math.min(Time.nanos(limit), brokers.timeout()))
              .handle((ended, leftToItsTimeout) -> true));
    }
  }

  private void endByAborting() {
    enter(State.WITHOUT_EPOCH);
    end(false);
  }

  private void end(boolean commit) {
    if (wasWritten()) {
      var request = EndTransactionRequest.newBuilder().setProducer(producer).setCommit(commit);
      producer = call(TransactionsGrpc.getEndTransactionMethod(), request.build()).getProducer();
    }
    enter(State.READY);
  }

  /** Takes no more writes, and waits until each that it took has an outcome. */
  private void drain() {
    synchronized (this) {
      state = State.ENDING;
      try {
        while (writers > 0) {
          wait();
        }
      } catch (InterruptedException e) {
        throw Futures.interrupted().withOutcome(false);
      }
    }
    flush.run();
  }

  private synchronized State state() {
    return state;
  }

  private synchronized boolean wasWritten() {
    return written;
  }

  private synchronized void enter(State next) {
    state = next;
  }

  private <Q, R> R call(MethodDescriptor<Q, R> method, Q request) {
    return Futures.await(brokers.call(method, request, Retry.REPEATABLE_WRITE));
  }
}
