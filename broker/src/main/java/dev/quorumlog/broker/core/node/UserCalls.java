package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.internal.UserChange;
import java.util.Map;
import java.util.TreeMap;

/** Carries a change to a user to the controller, and waits until the brokers enforce it. */
final class UserCalls {
  private static final int CATCH_UP_MILLIS = 5000;

  private final Services services;
  private final Calls calls;
  private final Router router;

  UserCalls(Services services, Calls calls, Router router) {
    this.services = services;
    this.calls = calls;
    this.router = router;
  }

  void register(Handlers handlers) {
    handlers
        .on(PeerOperations.CHANGE_USER, this::change)
        .on(PeerOperations.CATCH_UP, this::catchUp);
  }

  private void change(UserChange change, Reply<Done> reply) {
    router.callController(
        PeerOperations.DECIDE_USER, change, reply.after(done -> spread(done, reply)));
  }

  /** The change stands whether or not they answer: one that does not gets it with the metadata. */
  private void spread(Done done, Reply<Done> reply) {
    Map<Integer, Done> brokers = new TreeMap<>();
    for (NodeRecord node : services.metadata().nodes()) {
      if (node.getInfo().getBroker() && services.peers().isLive(node.getInfo().getId())) {
        brokers.put(node.getInfo().getId(), done);
      }
    }
    calls.gather(brokers, PeerOperations.CATCH_UP, CATCH_UP_MILLIS, answered -> reply.done(done));
  }

  private void catchUp(Done request, Reply<Done> reply) {
    router.syncMetadata(reply.after(index -> reply.done(request)));
  }
}
