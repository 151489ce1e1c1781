/**
 * The Kafka, gRPC and HTTP listeners and the links between nodes. Each turns bytes into calls of
 * {@code service}, or into messages, and never sees the core.
 */
package dev.quorumlog.broker.transport;
