/**
 * The {@code quorumlog} command, with a package for each job. It reaches a cluster through the Java
 * client alone; only {@code node} runs the broker's code. Results go to stdout and everything else
 * to stderr.
 */
@NullMarked
package dev.quorumlog.admin;

import org.jspecify.annotations.NullMarked;
