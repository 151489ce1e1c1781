package dev.quorumlog.it.load;

import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.History;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.kafka.common.KafkaException;

/**
 * Runs one transaction after another. It commits most and aborts some. A few it leaves open, for
 * its next producer to fence or for their timeout.
 */
final class Transactor extends Loop {
  static final Duration TIMEOUT = Duration.ofSeconds(8);

  private static final int VALUE_BYTES = 100;

  private record Sent(long sequence, Partition to, String value, CompletableFuture<Long> offset) {}

  private final Cluster cluster;
  private final TransactionKind kind;
  private final History history;
  private final List<Partition> partitions;
  private final Random random;
  private TransactionalSender sender;
  private int ids;
  private long number;
  private long sequence;
  private volatile long latestCommitStart = -1;
  private volatile RuntimeException trouble;

  /** Every transaction writes to the first partition, which must keep all its records. */
  Transactor(
      String name,
      Cluster cluster,
      TransactionKind kind,
      History history,
      List<Partition> partitions,
      Duration pause) {
    super(name, pause);
    this.cluster = cluster;
    this.kind = kind;
    this.history = history;
    this.partitions = partitions;
    random = new Random(name.hashCode());
    history.add(new Event.Producer(name, VALUE_BYTES));
  }

  @Override
  void step() {
    if (sender != null || resume()) {
      transact();
    }
  }

  /** Starts a producer, which settles the last transaction, and notes the offset that it finds. */
  private boolean resume() {
    return attempt(
        () -> {
          sender = kind.open(cluster, name + "-" + ids, name);
          long offset = sender.committedOffset(partitions.get(0));
          history.add(new Event.Resumed(name, offset, history.nowMicros()));
        });
  }

  private void transact() {
    long start = history.nowMicros();
    boolean hasOffset = random.nextBoolean();
    int fate = random.nextInt(200);
    var sent = new ArrayList<Sent>();
    Outcome outcome = Outcome.REFUSED;
    if (attempt(() -> fill(sent, hasOffset))) {
      if (fate >= 30) {
        outcome = attempt(sender::commit) ? Outcome.DONE : Outcome.UNKNOWN;
      } else if (fate >= 4) {
        // Half are aborted with their records still on the way.
        attempt(() -> end(fate % 2 == 0 ? sent : List.of(), sender::abort));
      } else {
        attempt(() -> end(sent, this::vanish));
        ids += fate == 0 ? 1 : 0;
      }
    }
    note(sent, hasOffset, outcome, start);
  }

  private void fill(List<Sent> sent, boolean hasOffset) {
    sender.begin();
    for (int left = 2 + random.nextInt(6); left > 0; left--) {
      Partition to = partitions.get(sent.isEmpty() ? 0 : random.nextInt(partitions.size()));
      String value = name + "#" + sequence;
      sent.add(new Sent(sequence++, to, value, sender.send(to, Values.of(value, VALUE_BYTES))));
    }
    if (hasOffset) {
      sender.sendOffset(partitions.get(0), number);
    }
  }

  private static void end(List<Sent> awaited, Runnable ending) {
    awaited.forEach(record -> record.offset.join());
    ending.run();
  }

  private void note(List<Sent> sent, boolean hasOffset, Outcome outcome, long start) {
    long end = history.nowMicros();
    var writes = new ArrayList<Event.Write>();
    for (Sent each : sent) {
      long offset = outcome == Outcome.DONE ? each.offset.join() : -1;
      writes.add(
          new Event.Write(
              name, each.sequence, each.to, each.value, true, outcome, offset, start, end));
    }
    writes.forEach(history::add);
    history.add(new Event.Transaction(name, number++, writes, hasOffset, outcome, end));
    if (outcome == Outcome.DONE) {
      latestCommitStart = start;
    }
  }

  /** After a failure it starts afresh, as an application under a supervisor would. */
  private boolean attempt(Runnable calls) {
    try {
      calls.run();
      return true;
    } catch (KafkaException | QuorumlogException | CompletionException | IllegalStateException e) {
      // Kafka's producer throws the last of these when its own thread has met a fatal error.
      trouble = e;
      vanish();
      return false;
    }
  }

  private void vanish() {
    if (sender != null) {
      sender.vanish();
      sender = null;
    }
  }

  /** Says why, if no transaction that began after this time has committed. */
  List<String> idleSince(long micros) {
    return latestCommitStart < micros ? List.of(name + ", last told " + trouble) : List.of();
  }

  @Override
  void end() {
    vanish();
    Patience.await(name + " learns how its last transaction ended").until(this::resume);
    vanish();
  }
}
