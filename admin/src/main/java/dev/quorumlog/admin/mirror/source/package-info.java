/**
 * Reads a cluster through Kafka's protocol, and never writes to it. Kafka's classes stay in here.
 */
@NullMarked
package dev.quorumlog.admin.mirror.source;

import org.jspecify.annotations.NullMarked;
