package dev.quorumlog.broker.sim;

import com.google.common.collect.Iterables;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.node.Node;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteResult;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/**
 * A client's way to the nodes. Its calls reach a node in order. It checks that the node answers
 * each exactly once and in bounded time, and gives up on its own, as real clients do.
 */
final class Connection {
  private static final int ANY_PROCESS = -1;

  private final SimCluster cluster;
  private final String name;
  private final int delayMicros;
  private final int patienceMillis;
  private int awaitedReplies;

  Connection(SimCluster cluster, String name, int delayMicros, int patienceMillis) {
    this.cluster = cluster;
    this.name = name;
    this.delayMicros = delayMicros;
    this.patienceMillis = patienceMillis;
  }

  <Q extends Message, R extends Message> void call(
      SimNode node, Operation<Q, R> operation, Q request, Reply<R> reply) {
    call(node, operation, request, ANY_PROCESS, reply);
  }

  /** The same, over a socket that was opened to the process of that boot. */
  <Q extends Message, R extends Message> void call(
      SimNode node, Operation<Q, R> operation, Q request, int boot, Reply<R> reply) {
    this.<R>exchange(
        node,
        () -> operation + Trace.text(request),
        (process, answer) -> {
          if (boot == ANY_PROCESS || boot == node.boots()) {
            process.call(operation, request, answer);
          } else {
            answer.refuse(Refusals.of(ErrorCode.NETWORK_EXCEPTION, node + " has restarted"));
          }
        },
        reply);
  }

  /** Makes one attempt to write a batch. A refusal of the batch refuses the reply. */
  void append(
      SimNode node, SimBatch batch, Acks acks, int timeoutMillis, Reply<WriteResult> reply) {
    this.<WriteResult>exchange(
        node,
        () -> "Append " + batch + " " + acks,
        (process, answer) -> {
          batch.attempted();
          process.append(
              List.of(batch.toWrite()),
              acks,
              timeoutMillis,
              results -> {
                WriteResult result = Iterables.getOnlyElement(results);
                cluster.invariants.afterInput(() -> batch.answered(node.disk(), acks, result));
                if (result.hasRefusal()) {
                  answer.refuse(result.getRefusal());
                } else {
                  answer.done(result);
                }
              });
        },
        reply);
  }

  /** Whether the client awaits no reply, and no node still holds a call that it gave up on. */
  boolean isIdle() {
    return awaitedReplies == 0
        && cluster.nodes().stream()
            .flatMap(node -> node.onExit().stream())
            .noneMatch(waiting -> waiting instanceof Exchange<?> call && call.cameBy(this));
  }

  private <R extends Message> void exchange(
      SimNode node, Supplier<String> what, BiConsumer<Node, Reply<R>> send, Reply<R> reply) {
    Exchange<R> exchange = new Exchange<>(node, what, reply);
    awaitedReplies++;
    cluster.time.afterMillis(
        patienceMillis, () -> exchange.giveUp(ErrorCode.REQUEST_TIMED_OUT, "no answer"));
    cluster.time.afterMicros(
        delayMicros,
        () -> {
          if (!node.isRunning()) {
            exchange.finish(
                () -> reply.refuse(Refusals.of(ErrorCode.NETWORK_EXCEPTION, node + " is down")));
            return;
          }
          cluster.trace.detail(() -> name + " => " + node + " " + what.get());
          node.onExit().add(exchange);
          node.input(process -> send.accept(process, exchange));
        });
  }

  /** One call. It stays among its node's exit actions until it is answered. */
  final class Exchange<R extends Message> implements Reply<R>, Runnable {
    private final SimNode node;
    private final Supplier<String> what;
    private final Reply<R> reply;
    private final long startedMillis = cluster.time.nowMillis();
    private boolean answered;
    private boolean finished;

    private Exchange(SimNode node, Supplier<String> what, Reply<R> reply) {
      this.node = node;
      this.what = what;
      this.reply = reply;
    }

    @Override
    public void done(R result) {
      answer(result, () -> reply.done(result));
    }

    @Override
    public void refuse(Refusal refusal) {
      if (refusal.getCode() == ErrorCode.UNKNOWN_SERVER_ERROR) {
        throw new Violation("no call meets a fault in the broker", this + Trace.text(refusal));
      }
      answer(refusal, () -> reply.refuse(refusal));
    }

    /** The node's process has ended. */
    @Override
    public void run() {
      giveUp(ErrorCode.NETWORK_EXCEPTION, node + " is gone");
    }

    private void answer(Message message, Runnable deliver) {
      if (answered) {
        throw new Violation("every call gets exactly one reply", this + " was answered twice");
      }
      answered = true;
      node.onExit().remove(this);
      cluster.trace.mix(message.getSerializedSize());
      cluster.trace.detail(() -> name + " <= " + this + " " + Trace.text(message));
      finish(deliver);
    }

    private void giveUp(ErrorCode code, String why) {
      if (!finished) {
        finish(() -> reply.refuse(Refusals.uncertain(code, why)));
      }
    }

    private void finish(Runnable deliver) {
      if (!finished) {
        finished = true;
        cluster.time.afterMicros(
            delayMicros,
            () -> {
              awaitedReplies--;
              deliver.run();
            });
      }
    }

    private boolean cameBy(Connection connection) {
      return connection == Connection.this;
    }

    @Override
    public String toString() {
      return node + " " + what.get() + " of " + startedMillis + " ms";
    }
  }
}
