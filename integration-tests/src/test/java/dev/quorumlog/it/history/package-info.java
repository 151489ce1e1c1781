/** What clients did and saw, and the checker that compares it with the final logs. No I/O. */
package dev.quorumlog.it.history;
