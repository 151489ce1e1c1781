/**
 * Small programs that use the Java client. Each is one file with a {@code main} method, so that
 * {@code java -cp quorumlog.jar FILE.java} runs it.
 */
@NullMarked
package dev.quorumlog.examples;

import org.jspecify.annotations.NullMarked;
