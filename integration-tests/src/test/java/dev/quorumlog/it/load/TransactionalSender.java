package dev.quorumlog.it.load;

import dev.quorumlog.it.history.Event.Partition;
import java.util.concurrent.CompletableFuture;

/** A transactional producer that has fenced all before it. A call that fails throws. */
interface TransactionalSender {
  void begin();

  /** The future gives the record's offset. */
  CompletableFuture<Long> send(Partition to, byte[] value);

  /** Makes a group's offset part of the open transaction. */
  void sendOffset(Partition of, long offset);

  /** That group's offset, once no open transaction has staged one; -1 for none. */
  long committedOffset(Partition of);

  void commit();

  void abort();

  /** Stops as a killed process would: an open transaction stays open. */
  void vanish();
}
