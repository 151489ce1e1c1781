/** How the gRPC door and the links between nodes take bytes from gRPC. Any thread. */
@NullMarked
package dev.quorumlog.broker.marshal;

import org.jspecify.annotations.NullMarked;
