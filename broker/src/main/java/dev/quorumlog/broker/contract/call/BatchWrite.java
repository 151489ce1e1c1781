package dev.quorumlog.broker.contract.call;

import dev.quorumlog.records.CheckedBatch;

/**
 * One checked batch for one partition. The node owns the batch's bytes from here on.
 *
 * @param topicId decides instead of the name, unless it is 0
 * @param mayResume whether a producer that the partition does not know may go on in mid-sequence,
 *     as Kafka's clients do when their topic has been made again
 */
public record BatchWrite(
    String topic, long topicId, int partition, CheckedBatch batch, boolean mayResume) {
  public BatchWrite(String topic, long topicId, int partition, CheckedBatch batch) {
    this(topic, topicId, partition, batch, false);
  }
}
