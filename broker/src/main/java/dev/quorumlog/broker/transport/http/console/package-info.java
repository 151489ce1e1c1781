/**
 * The console: its files, and the calls that its pages make as the signed-in user. The pages
 * themselves are among the resources of this package. All of it runs on the listener's worker.
 */
@NullMarked
package dev.quorumlog.broker.transport.http.console;

import org.jspecify.annotations.NullMarked;
