/**
 * Finds the risks in a cluster. It runs on worker threads, asks its own node what any client could
 * ask, and connects only to addresses that the cluster's nodes have registered.
 */
@NullMarked
package dev.quorumlog.broker.service.doctor;

import org.jspecify.annotations.NullMarked;
