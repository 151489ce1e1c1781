package dev.quorumlog.broker.contract.env;

import java.util.random.RandomGenerator;

/**
 * All that a node may touch.
 *
 * @param random the only source of chance; it also makes ids, so a real node seeds it securely
 * @param heapBytes the heap's limit, of which each queue and cache gets a share
 * @param version the release, as {@code cluster status} shows it
 */
public record Environment(
    Clock clock,
    Network network,
    Disk disk,
    RandomGenerator random,
    long heapBytes,
    String version) {}
