package dev.quorumlog.client;

/**
 * The offset after a partition's last committed record.
 *
 * @param isLowerBound the partition has no leader, and more may be committed than the replica that
 *     answered knows of
 */
public record EndOffset(long offset, boolean isLowerBound) {}
