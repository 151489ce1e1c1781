package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.UserChange;
import java.util.List;

/** Carries a change to a user to the controller, and waits until the brokers enforce it. */
record UserCalls(Services services, Calls calls, Router router) {
  private static final int CATCH_UP_MILLIS = 5000;

  void register(Handlers handlers) {
    handlers
        .on(PeerOperations.CHANGE_USER, this::change)
        .on(
            PeerOperations.CATCH_UP,
            (done, reply) -> router.syncMetadata(reply.from(index -> done)));
  }

  private void change(UserChange change, Reply<Done> reply) {
    router.callController(
        PeerOperations.DECIDE_USER, change, reply.after(done -> spread(done, reply)));
  }

  /** The change stands whether or not they answer: one that does not gets it with the metadata. */
  private void spread(Done done, Reply<Done> reply) {
    List<Integer> brokers =
        services.metadata().nodes().stream()
            .filter(node -> node.getInfo().getBroker())
            .map(node -> node.getInfo().getId())
            .toList();
    calls.gather(
        brokers, PeerOperations.CATCH_UP, done, CATCH_UP_MILLIS, answered -> reply.done(done));
  }
}
