package dev.quorumlog.client;

import org.jspecify.annotations.Nullable;

/** Where a producer's batches get their id and epoch. Called on the sender's thread. */
interface Identities {
  /** Sequences count from 0 under each identity, in each partition. */
  record Identity(long id, int epoch) {}

  /** An identity that a partition has not used, given its last; null while there is none. */
  @Nullable Identity after(@Nullable Identity last);

  /** Why there is none. */
  @Nullable QuorumlogException failure();
}
