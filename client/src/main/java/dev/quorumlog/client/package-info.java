/**
 * The Java client: {@link dev.quorumlog.client.Producer}, {@link dev.quorumlog.client.Consumer} and
 * {@link dev.quorumlog.client.Admin}. It touches only the cluster's gRPC listeners. A producer runs
 * one thread, and a consumer runs one while it is in a group; gRPC's threads only hand answers over
 * and never run an application's code.
 */
@NullMarked
package dev.quorumlog.client;

import org.jspecify.annotations.NullMarked;
