package dev.quorumlog.broker.contract.env;

import dev.quorumlog.v1.CertificateStatus;
import java.util.List;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/**
 * All that a node may touch.
 *
 * @param random the only source of chance; it also makes ids, so a real node seeds it securely
 * @param heapBytes the heap's limit, of which each queue and cache gets a share
 * @param version the release, as {@code cluster status} shows it
 * @param certificates those that its listeners use now
 */
public record Environment(
    Clock clock,
    Network network,
    Disk disk,
    RandomGenerator random,
    long heapBytes,
    String version,
    Supplier<List<CertificateStatus>> certificates) {}
