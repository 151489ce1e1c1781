/**
 * The {@code quorumlog} command. It reaches a cluster through the Java client alone; only {@code
 * broker run} touches the broker's code. Results go to stdout and everything else to stderr.
 */
@NullMarked
package dev.quorumlog.admin;

import org.jspecify.annotations.NullMarked;
