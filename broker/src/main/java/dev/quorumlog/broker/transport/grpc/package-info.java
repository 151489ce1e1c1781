/**
 * The gRPC listener: {@code quorumlog.v1}, health and reflection. It only translates, and sees the
 * node through {@code api}. Each call runs on the event loop of its connection and never blocks.
 */
@NullMarked
package dev.quorumlog.broker.transport.grpc;

import org.jspecify.annotations.NullMarked;
