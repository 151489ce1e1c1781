package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.controller.Spreading;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserChanges;
import dev.quorumlog.internal.UserResults;

/** Carries a change to a user to the controller, and waits until the brokers enforce it. */
record UserCalls(Services services, Calls calls, Router router) {
  void register(Handlers handlers) {
    handlers
        .on(PeerOperations.CHANGE_USER, this::change)
        .on(PeerOperations.CHANGE_USERS, this::changeMany)
        .on(
            PeerOperations.CATCH_UP,
            (done, reply) -> router.syncMetadata(reply.from(index -> done)));
  }

  private void change(UserChange change, Reply<Done> reply) {
    router.callController(
        PeerOperations.DECIDE_USER,
        change,
        reply.after(
            done -> Spreading.toBrokers(services.metadata(), calls, () -> reply.done(done))));
  }

  private void changeMany(UserChanges changes, Reply<UserResults> reply) {
    if (!services.metadata().hasFormat(2)) {
      throw new RefusedException(Refusals.untilUpgraded("This kind of change to users and rights"));
    }
    router.callController(
        PeerOperations.DECIDE_USERS,
        changes,
        reply.after(
            results -> Spreading.toBrokers(services.metadata(), calls, () -> reply.done(results))));
  }
}
