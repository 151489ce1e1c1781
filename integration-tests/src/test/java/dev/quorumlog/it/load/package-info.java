/**
 * Clients that put load on a cluster and record every call in a history. Each has its own thread.
 */
package dev.quorumlog.it.load;
