package dev.quorumlog.client;

/**
 * Offsets that retention or an operator deleted before a consumer had read them.
 *
 * @param firstOffset where the consumer stood
 * @param endOffset where the partition starts now
 */
public record MissedOffsets(TopicPartition partition, long firstOffset, long endOffset) {}
