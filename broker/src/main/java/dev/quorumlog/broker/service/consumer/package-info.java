/** A consumer that a broker runs for a gRPC or HTTP client. Each is owned by one thread. */
@NullMarked
package dev.quorumlog.broker.service.consumer;

import org.jspecify.annotations.NullMarked;
