package dev.quorumlog.broker.sim;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.InitProducerRequest;
import dev.quorumlog.v1.InitProducerResponse;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;

/**
 * Writes to one partition in bursts, with up to five batches in flight. An idempotent producer
 * retries each batch until it is acknowledged; any other sends it once.
 */
final class ProducerClient extends Client {
  private static final int MAX_IN_FLIGHT = 5;
  private static final int KEYS = 6;

  private final SimTopic topic;
  private final int partition;
  private final Acks acks;
  private final boolean idempotent;
  private final int pauseMillis;
  private final int paddingBytes;
  private final Deque<SimBatch> window = new ArrayDeque<>();
  private final Set<SimBatch> acknowledged = new HashSet<>();
  private SimNode target;
  private InitProducerResponse identity;
  private int sequence;
  private int inFlight;
  private boolean failed;

  ProducerClient(SimCluster cluster, Dice dice, SimTopic topic, int partition) {
    super(cluster, dice, "producer");
    this.topic = topic;
    this.partition = partition;
    acks = Acks.forNumber(dice.oneOf(0, 0, 0, 0, 0, 1, 1, 2));
    idempotent = acks == Acks.ACKS_ALL && dice.percent(85);
    pauseMillis = dice.spread(150, 2500);
    paddingBytes = dice.oneOf(0, 0, 100, 2000);
  }

  @Override
  void start() {
    target = guessLeader(topic.group(partition));
    if (idempotent) {
      takeIdentity();
    }
    burst();
  }

  private void takeIdentity() {
    identity = null;
    connection.call(
        anyBroker(),
        LogOperations.INIT_PRODUCER,
        InitProducerRequest.getDefaultInstance(),
        Reply.of(
            given -> {
              identity = given;
              sequence = 0;
            },
            refusal -> later(300, this::takeIdentity)));
  }

  private void burst() {
    later(dice.between(1, 2 * pauseMillis), this::burst);
    for (int left = dice.between(1, MAX_IN_FLIGHT); left > 0; left--) {
      later(dice.between(0, 10), this::sendNew);
    }
  }

  private void sendNew() {
    if (failed || window.size() == MAX_IN_FLIGHT || (idempotent && identity == null)) {
      return;
    }
    SimBatch batch = cluster.newBatch(topic, partition, this::build);
    window.add(batch);
    send(batch);
  }

  private BatchBuilder build(int number) {
    BatchBuilder builder = records(dice, topic, target.wallMillis(), number, paddingBytes);
    if (idempotent) {
      builder.producer(identity.getProducerId(), identity.getProducerEpoch(), sequence);
      sequence += builder.recordCount();
    }
    return builder;
  }

  static BatchBuilder records(
      Dice dice, SimTopic topic, long timestamp, int number, int paddingBytes) {
    BatchBuilder builder = new BatchBuilder();
    int records = dice.between(1, 3);
    for (int i = 0; i < records; i++) {
      boolean tombstone = i > 0 && topic.compacted && dice.percent(20);
      builder.append(
          timestamp,
          ByteString.copyFromUtf8("k" + dice.between(1, KEYS)),
          tombstone ? null : SimBatch.value(number, i, paddingBytes));
    }
    return builder;
  }

  private void send(SimBatch batch) {
    inFlight++;
    boolean oldest = window.peek() == batch;
    connection.append(
        target,
        batch,
        acks,
        dice.oneOf(300, 2000, 8000),
        Reply.of(
            result -> {
              acknowledged.add(batch);
              answered();
            },
            refusal -> {
              failed = true;
              if (oldest && refusal.getCode() == ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER) {
                outOfOrder(batch, refusal);
              }
              answered();
            }));
  }

  /** All before the batch was acknowledged, so only an override or expiry can have left a gap. */
  private void outOfOrder(SimBatch batch, Refusal refusal) {
    if (!cluster.mayBeOverridden(topic.group(partition))
        && !cluster.invariants.ages().hasLapsed(batch)) {
      throw new Violation("a retry is never out of order", batch + " " + Trace.text(refusal));
    }
    window.clear();
    takeIdentity();
  }

  private void answered() {
    inFlight--;
    while (acknowledged.remove(window.peek())) {
      window.remove();
    }
    if (failed && inFlight == 0) {
      later(dice.spread(20, 1000), this::retry);
    }
  }

  private void retry() {
    failed = false;
    target = guessLeader(topic.group(partition));
    if (!idempotent) {
      window.clear();
    }
    acknowledged.clear();
    window.forEach(this::send);
  }
}
