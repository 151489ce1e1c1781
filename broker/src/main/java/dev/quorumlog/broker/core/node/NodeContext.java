package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.coordinator.CoordinatorContext;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.replica.Replica;
import java.util.random.RandomGenerator;

/** The node, as the coordinator on one of its replicas sees it. */
abstract class NodeContext implements CoordinatorContext {
  final Services services;
  final Router router;
  final Replica replica;

  NodeContext(Services services, Router router, Replica replica) {
    this.services = services;
    this.router = router;
    this.replica = replica;
  }

  @Override
  public int nodeId() {
    return services.nodeId();
  }

  @Override
  public long nowMillis() {
    return services.nowMillis();
  }

  @Override
  public long logTimeMillis() {
    return replica.clock().nowMillis();
  }

  @Override
  public RandomGenerator random() {
    return services.env().random();
  }

  @Override
  public void refreshMetadata(Reply<Long> reply) {
    router.syncMetadata(reply);
  }
}
