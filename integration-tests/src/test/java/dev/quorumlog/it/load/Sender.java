package dev.quorumlog.it.load;

import dev.quorumlog.it.history.Event.Partition;
import java.util.concurrent.CompletableFuture;

/** A producer on one of the listeners. */
interface Sender extends AutoCloseable {
  /** The future never fails: a failure is an answer too. */
  CompletableFuture<Answer> send(Partition to, byte[] value);

  @Override
  void close();
}
