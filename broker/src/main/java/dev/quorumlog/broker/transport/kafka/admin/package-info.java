/** Translates the calls about topics, settings and replicas. */
@NullMarked
package dev.quorumlog.broker.transport.kafka.admin;

import org.jspecify.annotations.NullMarked;
