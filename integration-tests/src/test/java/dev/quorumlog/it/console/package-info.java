/** The console, in a real browser against real brokers. */
package dev.quorumlog.it.console;
