/**
 * Kafka's byte formats that client and broker share: the record batch (v2), the choice of a
 * partition for a key, and a consumer's subscription and assignment. Pure: it runs on the caller's
 * thread and touches only the bytes that it is given.
 */
@NullMarked
package dev.quorumlog.records;

import org.jspecify.annotations.NullMarked;
