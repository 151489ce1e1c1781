package dev.quorumlog.broker.door.kafka;

import dev.quorumlog.broker.api.Api;
import dev.quorumlog.broker.api.MemoryBudget;
import java.util.concurrent.Executor;

/**
 * What all connections of one door use.
 *
 * @param inflaters checks compressed batches, whose cost cannot be told from their size
 * @param largeFrames taken before the node's budget by a large frame while it arrives, so that
 *     clients who announce large frames and stall can hold up only other large frames
 */
record Shared(Api api, int nodeId, Executor inflaters, MemoryBudget largeFrames) {
  Shared(Api api, int nodeId, Executor inflaters) {
    this(api, nodeId, inflaters, new MemoryBudget(Limits.LARGE_FRAMES_ARRIVING_BYTES));
  }
}
