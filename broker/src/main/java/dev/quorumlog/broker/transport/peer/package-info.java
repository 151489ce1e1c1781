/**
 * The gRPC links between nodes, and the bytes that travel on them. {@link
 * dev.quorumlog.broker.transport.peer.PeerCodec} is pure. The rest runs on Netty's event loops,
 * never blocks, and reaches the node only through {@link
 * dev.quorumlog.broker.transport.peer.PeerEvents}.
 */
@NullMarked
package dev.quorumlog.broker.transport.peer;

import org.jspecify.annotations.NullMarked;
