package dev.quorumlog.broker.core.coordinator;

import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Handlers.Handler;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Gives a term the rule for each of its calls. No answer leaves before a write or a quorum has
 * proved that this replica still leads. Otherwise a deposed leader could fence a client, or
 * reassure one that its successor has fenced.
 */
public final class CoordinatorCalls {
  /** Decides one call from the state, or throws a refusal. */
  public interface Rule<Q, R> {
    /** Only where the metadata is current does a topic's absence prove that there is none. */
    R decide(Q request, boolean metadataIsCurrent);
  }

  private final Term term;
  private final MetadataCatchUp catchUp;
  private final Multiset<String> heldKeys = TreeMultiset.create();
  private long heldBytes;

  /** {@code refreshMetadata} replies once this node's is as new as the controller's was. */
  public CoordinatorCalls(Term term, Consumer<Reply<Long>> refreshMetadata) {
    this.term = term;
    catchUp = new MetadataCatchUp(term, refreshMetadata);
  }

  /** A call that is answered from what the leader holds, at once or when others have called. */
  public <Q extends Message, R extends Message> CoordinatorCalls on(
      Operation<Q, R> operation, Handler<Q, R> handler) {
    term.handlers.on(
        operation,
        (request, reply) -> {
          Reply<R> confirming = confirming(reply);
          confirming.runOrRefuse(() -> handler.handle(request, confirming));
        });
    return this;
  }

  /** A call whose handler gets the proof itself, from a write or from {@link Term#confirm}. */
  public <Q extends Message, R extends Message> CoordinatorCalls onProving(
      Operation<Q, R> operation, Handler<Q, R> handler) {
    term.handlers.on(operation, handler);
    return this;
  }

  /** Waits a while for this node's metadata to catch up, and says whether it has. */
  public void withCurrentMetadata(Consumer<Boolean> next) {
    catchUp.then(next);
  }

  /** As {@link #on}, for a handler that answers only after a write or a proof of its own. */
  public <Q extends Message, R extends Message> CoordinatorCalls onWithOwnProof(
      Operation<Q, R> operation, Handler<Q, R> handler) {
    term.handlers.on(
        operation,
        (request, reply) -> confirming(reply).runOrRefuse(() -> handler.handle(request, reply)));
    return this;
  }

  /** A call that reads the state, once both it and the metadata have caught up. */
  public <Q extends Message, R extends Message> CoordinatorCalls onRead(
      Operation<Q, R> operation, Rule<Q, R> rule) {
    term.handlers.on(
        operation,
        (request, reply) ->
            catchUp.then(
                current -> {
                  Runnable read = () -> reply.done(rule.decide(request, current));
                  term.confirm(reply.after(index -> reply.runOrRefuse(read)));
                }));
    return this;
  }

  /**
   * A call that changes the state. Those of one key, as the operation names it, are decided and
   * written in the order of their arrival, so one that waits for metadata holds back the later
   * ones.
   */
  public <Q extends Message, R extends Message> CoordinatorCalls onWrite(
      Operation<Q, R> operation, Predicate<Q> needsMetadata, Rule<Q, Result<R>> rule) {
    return onProving(
        operation,
        (request, reply) ->
            write(operation.key().apply(request), request, needsMetadata, rule, reply));
  }

  /** Does for one request what {@link #onWrite} does, for a handler that has a step before it. */
  public <Q extends Message, R> void write(
      String key, Q request, Predicate<Q> needsMetadata, Rule<Q, Result<R>> rule, Reply<R> reply) {
    Consumer<Boolean> write =
        current -> confirming(reply).runOrRefuse(() -> store(rule.decide(request, current), reply));
    if (heldKeys.contains(key) || needsMetadata.test(request)) {
      reply.runOrRefuse(() -> hold(key, request.getSerializedSize(), write));
    } else {
      write.accept(false);
    }
  }

  private void hold(String key, int bytes, Consumer<Boolean> write) {
    if (catchUp.isFull() || heldBytes >= Term.MAX_WAITING_BYTES) {
      throw new RefusedException(term.errors.busy());
    }
    heldKeys.add(key);
    heldBytes += bytes;
    catchUp.then(
        current -> {
          heldKeys.remove(key);
          heldBytes -= bytes;
          write.accept(current);
        });
  }

  private <R> void store(Result<R> result, Reply<R> reply) {
    Reply<Long> stored =
        reply.after(
            index -> {
              result.onStored().run();
              reply.done(result.answer());
            });
    if (result.rows().isEmpty()) {
      term.confirm(stored);
    } else {
      term.write(result.rows(), stored);
    }
  }

  private <R> Reply<R> confirming(Reply<R> reply) {
    return Reply.of(
        answer -> term.confirm(reply.from(index -> answer)),
        refusal -> refuseConfirmed(refusal, reply));
  }

  /** A refusal that only says to try again needs no proof. */
  private void refuseConfirmed(Refusal refusal, Reply<?> reply) {
    ErrorCode code = refusal.getCode();
    if (code == ErrorCode.NOT_COORDINATOR || code == ErrorCode.COORDINATOR_NOT_AVAILABLE) {
      reply.refuse(refusal);
    } else {
      term.confirm(reply.after(index -> reply.refuse(refusal)));
    }
  }
}
