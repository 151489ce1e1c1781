package dev.quorumlog.client;

import java.time.Duration;

/**
 * A record that is locked for one {@link ShareConsumer}.
 *
 * @param record with a leader epoch of -1
 * @param deliveryCount 1 the first time
 * @param lockTime how long the lock lasts, from when it was taken or last renewed
 * @param lockId tells this delivery from the record's others
 */
public record SharedRecord(
    ConsumerRecord record, int deliveryCount, Duration lockTime, long lockId) {}
