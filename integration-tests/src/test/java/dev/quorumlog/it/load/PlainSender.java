package dev.quorumlog.it.load;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.v1.Acks;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;

/** Unary calls to any broker. It never retries, so the broker's own verdicts reach the history. */
record PlainSender(Cluster cluster, Acks acks) implements Sender {
  @Override
  public CompletableFuture<Answer> send(Partition to, byte[] value) {
    List<Node> brokers = cluster.brokers();
    Node via = brokers.get(ThreadLocalRandom.current().nextInt(brokers.size()));
    return CompletableFuture.completedFuture(
        Answer.toProduce(via.log().withDeadlineAfter(3, SECONDS), to, value, acks));
  }

  @Override
  public void close() {}
}
