package dev.quorumlog.broker.api;

/**
 * Who makes a call.
 *
 * @param host the client's address, for descriptions and logs
 */
public record Caller(String host) {}
