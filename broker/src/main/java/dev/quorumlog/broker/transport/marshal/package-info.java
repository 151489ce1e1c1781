/** How the gRPC listener and the links between nodes take bytes from gRPC. Any thread. */
@NullMarked
package dev.quorumlog.broker.transport.marshal;

import org.jspecify.annotations.NullMarked;
