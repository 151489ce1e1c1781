/**
 * The HTTP listener: a small router, and Confluent's REST Proxy v2 on top of it. Connections live
 * on Netty's event loops; every route runs on the door's one worker thread. It touches only the
 * node's {@code Api}.
 */
@NullMarked
package dev.quorumlog.broker.door.http;

import org.jspecify.annotations.NullMarked;
