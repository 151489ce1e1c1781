/**
 * Runs real broker processes on loopback and breaks them from outside. Start at {@link
 * dev.quorumlog.it.kit.TestClusters}. It touches only its own processes and {@code
 * target/clusters}.
 */
package dev.quorumlog.it.kit;
