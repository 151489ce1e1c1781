package dev.quorumlog.client;

/**
 * Where a record was written.
 *
 * @param offset -1 with {@code ACKS_NONE}
 * @param timestamp the record's own, or the broker's time if the topic uses LogAppendTime
 */
public record RecordMetadata(String topic, int partition, long offset, long timestamp) {}
