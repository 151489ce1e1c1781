package dev.quorumlog.broker.transport.kafka.exchange;

/** A frame's size, not counting the size itself, and what it asks for. */
public record Prefix(int sizeBytes, Endpoint<?> endpoint, short version) {}
