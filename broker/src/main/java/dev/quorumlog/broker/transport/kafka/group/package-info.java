/** Translates the calls about consumer groups and their offsets. */
@NullMarked
package dev.quorumlog.broker.transport.kafka.group;

import org.jspecify.annotations.NullMarked;
