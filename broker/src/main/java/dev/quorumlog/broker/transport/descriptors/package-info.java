/** Shares out the process's file descriptors, so that no crowd of connections takes the store's. */
@NullMarked
package dev.quorumlog.broker.transport.descriptors;

import org.jspecify.annotations.NullMarked;
