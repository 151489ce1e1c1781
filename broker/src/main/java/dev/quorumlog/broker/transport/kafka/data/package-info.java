/** Translates the calls that write and read records. */
@NullMarked
package dev.quorumlog.broker.transport.kafka.data;

import org.jspecify.annotations.NullMarked;
