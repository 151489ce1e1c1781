/** The pages that show how a node and its cluster are: health and metrics. */
@NullMarked
package dev.quorumlog.broker.transport.http.monitor;

import org.jspecify.annotations.NullMarked;
