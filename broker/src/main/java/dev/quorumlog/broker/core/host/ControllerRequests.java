package dev.quorumlog.broker.core.host;

import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.internal.ReplicaAnswer;
import dev.quorumlog.internal.ReplicaAnswers;
import dev.quorumlog.internal.ReplicaRequest;
import dev.quorumlog.internal.ReplicaRequests;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Carries all of a node's replicas' requests to the controller, one batch at a time. A request may
 * go unanswered, and its sender asks again; only the latest of each kind waits for each group.
 */
public final class ControllerRequests {
  private static final int TIMEOUT_MILLIS = 3000;
  private static final int RETRY_MILLIS = 50;
  private static final int MAX_BATCH = 5000;

  private record Key(GroupId group, int kind, long quarantine) {}

  private record Waiting(ReplicaRequest request, Consumer<ReplicaAnswer> then) {}

  private final Services services;
  private final Calls calls;
  private final Map<Key, Waiting> waiting = new LinkedHashMap<>();
  private boolean busy;

  public ControllerRequests(Services services, Calls calls) {
    this.services = services;
    this.calls = calls;
  }

  public void send(ReplicaRequest request, Consumer<ReplicaAnswer> then) {
    Key key =
        new Key(
            GroupId.of(request.getGroup()),
            request.getRequestCase().getNumber(),
            request.getQuarantined().getSlot());
    waiting.put(key, new Waiting(request, then));
    if (!busy) {
      busy = true;
      services.timers().soon(this::sendBatch);
    }
  }

  private void sendBatch() {
    int controller = services.directory().leaderOf(GroupId.CONTROLLER);
    if (waiting.isEmpty()) {
      busy = false;
      return;
    }
    if (controller < 0) {
      services.timers().after(RETRY_MILLIS, this::sendBatch);
      return;
    }
    List<Waiting> batch = new ArrayList<>();
    ReplicaRequests.Builder requests =
        ReplicaRequests.newBuilder().setBootId(services.peers().bootId());
    for (var all = waiting.values().iterator();
        all.hasNext() && batch.size() < MAX_BATCH;
        all.remove()) {
      Waiting next = all.next();
      batch.add(next);
      requests.addRequests(next.request());
    }
    calls.call(
        controller,
        PeerOperations.REPLICA_REQUESTS,
        requests.build(),
        TIMEOUT_MILLIS,
        Reply.of(
            answers -> answered(batch, answers),
            refusal -> services.timers().after(RETRY_MILLIS, this::sendBatch)));
  }

  private void answered(List<Waiting> batch, ReplicaAnswers answers) {
    services
        .timers()
        .soon(
            () -> {
              for (int i = 0; i < batch.size(); i++) {
                batch.get(i).then().accept(answers.getAnswers(i));
              }
              sendBatch();
            });
  }
}
