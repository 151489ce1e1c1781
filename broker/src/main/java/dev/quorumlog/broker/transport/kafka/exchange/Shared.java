package dev.quorumlog.broker.transport.kafka.exchange;

import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.broker.transport.kafka.session.FetchSessions;
import dev.quorumlog.v1.Broker;
import java.util.concurrent.Executor;

/**
 * What all connections of one listener use.
 *
 * @param inflaters checks compressed batches, whose cost cannot be told from their size
 * @param ordinaryFrames holds the frames that are still arriving. Only a whole one takes from the
 *     node's budget, so a client that stalls in the middle of a frame holds none of that.
 * @param largeFrames the same for large frames, which then cannot hold up the ordinary ones
 */
public record Shared(
    Api api,
    int nodeId,
    ListenerName listener,
    Executor inflaters,
    MemoryBudget ordinaryFrames,
    MemoryBudget largeFrames,
    FetchSessions fetchSessions,
    LastResort lastResort) {
  public Shared(Api api, int nodeId, Executor inflaters) {
    this(
        api,
        nodeId,
        ListenerName.KAFKA,
        inflaters,
        new MemoryBudget(api.memory().limitBytes() / 2),
        new MemoryBudget(api.memory().limitBytes() / 4),
        new FetchSessions(api.memory().limitBytes() / 4),
        new LastResort());
  }

  /** For another listener of the same node, within the same memory. */
  public Shared on(ListenerName other) {
    return new Shared(
        api, nodeId, other, inflaters, ordinaryFrames, largeFrames, fetchSessions, lastResort);
  }

  /** A broker with the Kafka address of this listener, which is empty if it has no such one. */
  public Broker asSeen(Broker broker) {
    return broker.getKafkaListenersCount() == 0 && listener.equals(ListenerName.KAFKA)
        ? broker
        : broker.toBuilder()
            .setKafkaAddress(broker.getKafkaListenersOrDefault(listener.name(), ""))
            .build();
  }
}
