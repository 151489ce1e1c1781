package dev.quorumlog.broker.core.cluster;

import com.google.common.collect.Maps;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.internal.Answer;
import dev.quorumlog.internal.Call;
import dev.quorumlog.internal.Control;
import dev.quorumlog.internal.Done;
import dev.quorumlog.v1.ErrorCode;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Calls to one named node, which may be this one, and the answering of other nodes' calls. */
public final class Calls {
  /** A response, and how far its sender had applied the controller's log. */
  public record Answered<R>(R response, long metadataIndex) {}

  private static final class Pending {
    final int node;
    final long graceMillis;
    final Reply<Answer> reply;
    Timers.Timer timeout;
    boolean withdrawn;

    Pending(int node, long graceMillis, Timers.Timer timeout, Reply<Answer> reply) {
      this.node = node;
      this.graceMillis = graceMillis;
      this.timeout = timeout;
      this.reply = reply;
    }
  }

  private static final int MAX_PENDING = 50_000;

  private final Peers peers;
  private final LateCalls lateCalls;
  private final Outbox outbox;
  private final Timers timers;
  private final Handlers handlers;
  private final LongSupplier metadataIndex;
  private final Map<Long, Pending> pending = new LinkedHashMap<>();

  /** Starts at the boot id, so that an answer meant for an earlier process matches nothing. */
  private long lastId;

  public Calls(
      Peers peers, Outbox outbox, Timers timers, Handlers handlers, LongSupplier metadataIndex) {
    this.peers = peers;
    this.outbox = outbox;
    this.timers = timers;
    this.handlers = handlers;
    this.metadataIndex = metadataIndex;
    lateCalls = new LateCalls(peers);
    lastId = peers.bootId();
  }

  /** Calls a node, which answers from its own state and forwards nothing. */
  public <Q extends Message, R extends Message> void call(
      int node, Operation<Q, R> operation, Q request, long timeoutMillis, Reply<R> reply) {
    callIndexed(node, operation, request, timeoutMillis, reply.from(Answered::response));
  }

  /** Makes the same call on many nodes, and gives the responses of those that answered. */
  public <Q extends Message, R extends Message> void gather(
      Collection<Integer> nodes,
      Operation<Q, R> operation,
      Q request,
      long timeoutMillis,
      Consumer<Map<Integer, R>> then) {
    gather(Maps.toMap(new TreeSet<>(nodes), node -> request), operation, timeoutMillis, then);
  }

  /** The same, with a request of its own for each node. */
  public <Q extends Message, R extends Message> void gather(
      Map<Integer, Q> requests,
      Operation<Q, R> operation,
      long timeoutMillis,
      Consumer<Map<Integer, R>> then) {
    Map<Integer, R> responses = new TreeMap<>();
    Countdown left = new Countdown(requests.size(), () -> then.accept(responses));
    requests.forEach(
        (node, request) -> {
          Reply<R> kept = Reply.of(response -> responses.put(node, response), refusal -> {});
          call(node, operation, request, timeoutMillis, kept.andThen(left::arrive));
        });
  }

  /** Like {@link #call}, for a caller that must see what the callee has done to the metadata. */
  public <Q extends Message, R extends Message> void callIndexed(
      int node,
      Operation<Q, R> operation,
      Q request,
      long timeoutMillis,
      Reply<Answered<R>> reply) {
    if (node == peers.self().getId()) {
      handlers.handle(
          operation,
          request,
          reply.from(response -> new Answered<>(response, metadataIndex.getAsLong())));
    } else if (!peers.isLive(node)) {
      reply.refuse(
          Refusals.of(ErrorCode.BROKER_NOT_AVAILABLE, "Node " + node + " cannot be reached."));
    } else if (pending.size() >= MAX_PENDING) {
      reply.refuse(
          Refusals.of(
              ErrorCode.THROTTLING_QUOTA_EXCEEDED,
              "This node already waits on " + MAX_PENDING + " calls to others. Try again."));
    } else {
      long id = ++lastId;
      String late = "Node " + node + " did not answer within " + timeoutMillis + " ms.";
      Timers.Timer timeout =
          timers.after(timeoutMillis, () -> fail(id, ErrorCode.REQUEST_TIMED_OUT, late));
      Call.Builder call =
          Call.newBuilder()
              .setId(id)
              .setOperation(operation.name())
              .setRequest(request.toByteString());
      long graceMillis = lateCalls.guard(operation, call);
      Reply<Answer> parsed = reply.after(answer -> parse(operation, answer, reply));
      pending.put(id, new Pending(node, graceMillis, timeout, parsed));
      outbox.add(node, Control.newBuilder().setCall(call));
    }
  }

  public void receive(int from, Call call) {
    Answer.Builder answer = Answer.newBuilder().setId(call.getId());
    Operation<?, ?> operation = Operations.BY_NAME.get(call.getOperation());
    if (operation == null) {
      String message =
          "Node " + peers.self().getId() + " is too old for " + Refusals.quote(call.getOperation());
      send(from, answer.setRefusal(Refusals.of(ErrorCode.UNSUPPORTED_VERSION, message)));
    } else if (lateCalls.isLate(from, call)) {
      String message =
          "The call reached node " + peers.self().getId() + " too late, and was not started.";
      send(from, answer.setRefusal(Refusals.of(ErrorCode.BROKER_NOT_AVAILABLE, message)));
    } else {
      answer(from, operation, call, answer);
    }
  }

  public void receive(Answer answer) {
    Pending call = pending.remove(answer.getId());
    if (call == null) {
      return;
    }
    call.timeout.cancel();
    if (answer.hasRefusal()) {
      call.reply.refuse(answer.getRefusal());
    } else {
      call.reply.done(answer);
    }
  }

  /**
   * Messages to a node were lost: calls, or answers. Only the sender hears of a loss, and a caller
   * may wait without limit, as for a rebalance.
   */
  public void linkReset(int node) {
    abandon(node);
    outbox.add(node, Control.newBuilder().setAnswersLost(Done.getDefaultInstance()));
  }

  /** Ends the calls to a node that has gone, or whose link has lost messages. */
  public void abandon(int node) {
    String why = "The link to node " + node + " broke before it answered.";
    List.copyOf(Maps.filterValues(pending, call -> call.node == node).keySet())
        .forEach(id -> fail(id, ErrorCode.NETWORK_EXCEPTION, why));
  }

  private <Q extends Message, R extends Message> void answer(
      int from, Operation<Q, R> operation, Call call, Answer.Builder answer) {
    Reply<R> reply =
        Reply.of(
            response -> send(from, answer.setResponse(response.toByteString())),
            refusal -> send(from, answer.setRefusal(refusal)));
    reply.runOrRefuse(
        () -> handlers.handle(operation, operation.parseRequest(call.getRequest()), reply));
  }

  private static <R extends Message> void parse(
      Operation<?, R> operation, Answer answer, Reply<Answered<R>> reply) {
    R response;
    try {
      response = operation.parseResponse(answer.getResponse());
    } catch (RefusedException e) {
      reply.refuse(e.refusal().toBuilder().setMayHaveBeenWritten(true).build());
      return;
    }
    reply.done(new Answered<>(response, answer.getMetadataIndex()));
  }

  private void send(int to, Answer.Builder answer) {
    outbox.add(
        to, Control.newBuilder().setAnswer(answer.setMetadataIndex(metadataIndex.getAsLong())));
  }

  private void fail(long id, ErrorCode code, String message) {
    Pending call = pending.get(id);
    if (call == null || call.withdrawn) {
      return;
    }
    Answer failure =
        Answer.newBuilder().setId(id).setRefusal(Refusals.uncertain(code, message)).build();
    if (call.graceMillis == 0) {
      receive(failure);
    } else {
      peers.withdrawCalls(call.node, id);
      call.withdrawn = true;
      call.timeout.cancel();
      call.timeout = timers.after(call.graceMillis, () -> receive(failure));
    }
  }
}
