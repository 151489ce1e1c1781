package dev.quorumlog.broker.call;

import dev.quorumlog.records.CheckedBatch;

/**
 * One checked batch for one partition. The node owns the batch's bytes from here on.
 *
 * @param topicId decides instead of the name, unless it is 0
 */
public record BatchWrite(String topic, long topicId, int partition, CheckedBatch batch) {}
