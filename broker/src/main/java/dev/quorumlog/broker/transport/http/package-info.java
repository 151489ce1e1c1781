/**
 * The HTTP listener: a small router, and on it Confluent's REST Proxy v2, metrics, health checks
 * and the console. Connections live on Netty's event loops; every route runs on the listener's one
 * worker thread. It touches only the node's {@code Api}.
 */
@NullMarked
package dev.quorumlog.broker.transport.http;

import org.jspecify.annotations.NullMarked;
