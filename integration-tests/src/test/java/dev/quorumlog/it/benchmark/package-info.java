/** {@code scripts/benchmark}: quorumlog beside Apache Kafka, on one machine, in one run. */
package dev.quorumlog.it.benchmark;
