package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.Comparators;
import com.google.common.collect.Lists;
import dev.quorumlog.records.Header;
import dev.quorumlog.v1.AcknowledgeRequest;
import dev.quorumlog.v1.AcknowledgeResponse;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.Delivery;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.QueuesGrpc;
import dev.quorumlog.v1.Receipt;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.ReceiveResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One worker of a share group. It takes records under a lock, and says what became of each. A
 * record that it says nothing of goes to another worker when the lock ends. Thread-safe.
 *
 * <p>It has no thread of its own, and fetches nothing ahead. It is in the group while it makes
 * calls.
 */
public final class ShareConsumer implements AutoCloseable {
  /** The most that one call takes. */
  private static final int MAX_ACKNOWLEDGEMENTS = 10_000;

  private static final Duration MAX_WAIT = Duration.ofSeconds(10);

  private final Brokers brokers;
  private final ReceiveRequest receive;
  private volatile boolean joined;

  private ShareConsumer(Builder builder) {
    brokers = new Brokers(builder.connection);
    receive = builder.receive.clone().setMemberId(UUID.randomUUID().toString()).build();
  }

  /** Starts a worker of a group, for topics that exist. */
  public static Builder builder(ConnectionSettings connection, String group, List<String> topics) {
    return new Builder(connection, group, topics);
  }

  /** Locks some records, and waits up to that long if there are none. */
  public List<SharedRecord> poll(Duration wait) {
    checkArgument(!wait.isNegative(), "the wait cannot be negative");
    long start = Time.now();
    while (true) {
      Duration left = wait.minusNanos(Time.now() - start);
      Duration turn = Comparators.min(Comparators.max(left, Duration.ZERO), MAX_WAIT);
      var request =
          receive.toBuilder()
              .setMaxWaitMs((int) turn.toMillis())
              .setLockId(ThreadLocalRandom.current().nextLong() | 1)
              .build();
      ReceiveResponse answer =
          Futures.await(
              brokers.call(
                  QueuesGrpc.getReceiveMethod(),
                  request,
                  Retry.READ,
                  brokers.timeout() + turn.toNanos()));
      joined = true;
      if (answer.getDeliveriesCount() > 0 || wait.minusNanos(Time.now() - start).toMillis() <= 0) {
        Duration lockTime = Duration.ofMillis(answer.getLockMs());
        return answer.getDeliveriesList().stream().map(each -> shared(each, lockTime)).toList();
      }
    }
  }

  /** The work is done. If this gives true, the record never comes again. */
  public boolean accept(SharedRecord record) {
    return acknowledge(List.of(record), Acknowledgement.Type.ACCEPT).isEmpty();
  }

  /** The work failed. The record comes again, until it reaches the group's delivery limit. */
  public boolean release(SharedRecord record) {
    return acknowledge(List.of(record), Acknowledgement.Type.RELEASE).isEmpty();
  }

  /** The work can never be done. The record is given up, by way of the dead-letter topic. */
  public boolean reject(SharedRecord record) {
    return acknowledge(List.of(record), Acknowledgement.Type.REJECT).isEmpty();
  }

  /** The work goes on. If this gives false, another worker may have the record by now. */
  public boolean renew(SharedRecord record) {
    return acknowledge(List.of(record), Acknowledgement.Type.RENEW).isEmpty();
  }

  /**
   * Says the same of many records, and returns once a quorum has that on disk.
   *
   * @return those that this worker no longer held, and that may therefore come again. The methods
   *     for one record give false for such a one.
   */
  public List<SharedRecord> acknowledge(List<SharedRecord> records, Acknowledgement.Type type) {
    List<SharedRecord> lost = new ArrayList<>();
    for (List<SharedRecord> part : Lists.partition(records, MAX_ACKNOWLEDGEMENTS)) {
      AcknowledgeRequest.Builder request = acknowledgement();
      for (SharedRecord each : part) {
        var receipt =
            Receipt.newBuilder()
                .setTopic(each.record().topic())
                .setPartition(each.record().partition())
                .setOffset(each.record().offset())
                .setLockId(each.lockId());
        request.addAcknowledgements(
            Acknowledgement.newBuilder().setReceipt(receipt).setType(type).build());
      }
      AcknowledgeResponse answer = send(request, Retry.REPEATABLE_WRITE);
      for (int index = 0; index < part.size(); index++) {
        if (answer.getResults(index).getCode() == ErrorCode.INVALID_RECORD_STATE) {
          lost.add(part.get(index));
        } else {
          QuorumlogException.throwIfRefused(answer.getResults(index));
        }
      }
    }
    return lost;
  }

  /** Releases what it still holds, and leaves the group. */
  @Override
  public void close() {
    try {
      if (joined) {
        joined = false;
        send(acknowledgement().setLeave(true), Retry.WRITE);
      }
    } catch (QuorumlogException unreachable) {
      // Its locks and its session run out by themselves.
    } finally {
      brokers.close();
    }
  }

  private AcknowledgeRequest.Builder acknowledgement() {
    return AcknowledgeRequest.newBuilder()
        .setGroup(receive.getGroup())
        .setMemberId(receive.getMemberId());
  }

  private AcknowledgeResponse send(AcknowledgeRequest.Builder request, Retry retry) {
    return Futures.await(brokers.call(QueuesGrpc.getAcknowledgeMethod(), request.build(), retry));
  }

  private static SharedRecord shared(Delivery delivery, Duration lockTime) {
    Receipt receipt = delivery.getReceipt();
    PlainRecord plain = delivery.getRecord();
    var record =
        new ConsumerRecord(
            receipt.getTopic(),
            receipt.getPartition(),
            receipt.getOffset(),
            plain.getTimestamp(),
            plain.hasKey() ? plain.getKey() : null,
            plain.hasValue() ? plain.getValue() : null,
            plain.getHeadersList().stream()
                .map(
                    header ->
                        new Header(header.getKey(), header.hasValue() ? header.getValue() : null))
                .toList(),
            -1);
    return new SharedRecord(record, delivery.getDeliveryCount(), lockTime, receipt.getLockId());
  }

  /** The choices for a {@link ShareConsumer}. Locks and limits are settings of its group. */
  public static final class Builder {
    private final ConnectionSettings connection;
    private final ReceiveRequest.Builder receive = ReceiveRequest.newBuilder();

    private Builder(ConnectionSettings connection, String group, List<String> topics) {
      checkArgument(!group.isEmpty(), "a group needs a name");
      checkArgument(!topics.isEmpty(), "a worker needs a topic");
      this.connection = connection;
      receive.setGroup(group).addAllTopics(topics).setClientId(connection.clientId());
    }

    /** The most records that one poll takes; 1 by default. All must be done within one lock. */
    public Builder maxPollRecords(int count) {
      checkArgument(count > 0, "maxPollRecords must be at least 1");
      receive.setMaxRecords(count);
      return this;
    }

    /**
     * Starts a topic that is new to the group at its first record, unless {@code
     * share.auto.offset.reset} is set. By default it starts at the end.
     */
    public Builder fromBeginning(boolean chosen) {
      receive.setFromBeginning(chosen);
      return this;
    }

    /** Nothing connects until the first poll. */
    public ShareConsumer build() {
      return new ShareConsumer(this);
    }
  }
}
