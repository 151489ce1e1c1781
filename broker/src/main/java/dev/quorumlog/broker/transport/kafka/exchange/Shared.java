package dev.quorumlog.broker.transport.kafka.exchange;

import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.MemoryBudget;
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
    Executor inflaters,
    MemoryBudget ordinaryFrames,
    MemoryBudget largeFrames) {
  public Shared(Api api, int nodeId, Executor inflaters) {
    this(
        api,
        nodeId,
        inflaters,
        new MemoryBudget(api.memory().limitBytes() / 2),
        new MemoryBudget(api.memory().limitBytes() / 4));
  }
}
