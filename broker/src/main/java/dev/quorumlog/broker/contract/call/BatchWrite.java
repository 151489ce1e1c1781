package dev.quorumlog.broker.contract.call;

import dev.quorumlog.records.CheckedBatch;
import org.jspecify.annotations.Nullable;

/**
 * One checked batch for one partition. The node owns the batch's bytes from here on.
 *
 * @param topicId decides instead of the name, unless it is 0
 * @param mayResume whether a producer that the partition does not know may go on in mid-sequence,
 *     as Kafka's clients do when their topic has been made again
 * @param transaction what the request says of the transaction, which a transactional batch needs
 */
public record BatchWrite(
    String topic,
    long topicId,
    int partition,
    CheckedBatch batch,
    boolean mayResume,
    @Nullable Transaction transaction) {

  /**
   * The transaction of a write.
   *
   * @param addsPartition whether the write adds its partition, as in version 2 of Kafka's protocol
   */
  public record Transaction(String id, boolean addsPartition) {
    /** Of a write in our own protocol; null for an empty id. */
    public static @Nullable Transaction named(String id) {
      return id.isEmpty() ? null : new Transaction(id, true);
    }
  }

  public BatchWrite(String topic, long topicId, int partition, CheckedBatch batch) {
    this(topic, topicId, partition, batch, false);
  }

  public BatchWrite(
      String topic, long topicId, int partition, CheckedBatch batch, boolean mayResume) {
    this(topic, topicId, partition, batch, mayResume, null);
  }

  public BatchWrite in(@Nullable Transaction named) {
    return new BatchWrite(topic, topicId, partition, batch, mayResume, named);
  }
}
