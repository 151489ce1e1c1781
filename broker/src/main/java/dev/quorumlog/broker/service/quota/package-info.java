/**
 * Holds clients to their quotas, whichever protocol they speak. Thread-safe. Each broker counts by
 * itself, as in Kafka.
 */
@NullMarked
package dev.quorumlog.broker.service.quota;

import org.jspecify.annotations.NullMarked;
