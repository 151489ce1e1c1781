package dev.quorumlog.client;

import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;
import dev.quorumlog.v1.WriteResult;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The producer's stream to one broker, on the sender's thread. Once broken, it is thrown away. */
final class WriteStream {
  /** How long a broker may hold a write before it must say what became of it. */
  private static final long LONGEST_HOLD = 10 * Time.SECOND;

  private static final long SILENCE_LIMIT = LONGEST_HOLD + 5 * Time.SECOND;

  private static final WriteResult UNACKNOWLEDGED =
      WriteResult.newBuilder().setBaseOffset(-1).setLogAppendTime(-1).build();

  private record Request(long sentAt, List<PartitionQueue.Attempt> attempts) {}

  private final int broker;
  private final String address;
  private final Brokers brokers;
  private final Routes routes;
  private final Acks acks;
  private final String transactionalId;
  private final ClientCall<WriteRequest, WriteResponse> call;
  private final Map<Long, Request> unanswered = new LinkedHashMap<>();
  private long nextRequestId;
  private long blockedSince = Time.NEVER;
  private @Nullable QuorumlogException failure;

  /** The broker reads nothing until then, as this producer is past its quota. */
  private long restUntil = Long.MIN_VALUE;

  WriteStream(
      int broker,
      String address,
      Brokers brokers,
      Routes routes,
      PartitionQueue.Context context,
      Mailbox mailbox) {
    this.broker = broker;
    this.address = address;
    this.brokers = brokers;
    this.routes = routes;
    this.acks = context.acks();
    Transactions transactions = context.transactions();
    this.transactionalId = transactions == null ? "" : transactions.id();
    this.call =
        brokers.channels().newCall(address, LogGrpc.getProduceStreamMethod(), CallOptions.DEFAULT);
    call.start(postingTo(mailbox), new Metadata());
    // There is never more than one answer for each request in flight.
    call.request(Integer.MAX_VALUE);
  }

  @Nullable QuorumlogException failure() {
    return failure;
  }

  /**
   * Whether a request would go straight to the broker. Nothing is handed to gRPC before then, so a
   * broker that cannot be reached leaves no doubt about what was written.
   */
  boolean offer(long now) {
    if (now < restUntil) {
      return false;
    }
    boolean ready = failure == null && call.isReady();
    blockedSince = ready ? Time.NEVER : Math.min(blockedSince, now);
    return ready;
  }

  /** No batch is waiting for this stream. */
  void rest() {
    blockedSince = Time.NEVER;
  }

  void send(List<PartitionQueue.Attempt> attempts, long now) {
    long hold = Math.min(LONGEST_HOLD, brokers.timeout());
    WriteRequest.Builder request =
        WriteRequest.newBuilder()
            .setRequestId(++nextRequestId)
            .setAcks(acks)
            .setTimeoutMs((int) Math.max(1, hold / Time.MILLISECOND));
    if (!transactionalId.isEmpty()) {
      request.setTransactionalId(transactionalId);
    }
    for (PartitionQueue.Attempt attempt : attempts) {
      TopicPartition partition = attempt.queue().partition();
      request.addWrites(
          PartitionWrite.newBuilder()
              .setTopic(partition.topic())
              .setPartition(partition.partition())
              .setBatch(attempt.bytes()));
    }
    call.sendMessage(request.build());
    if (acks == Acks.ACKS_NONE) {
      attempts.forEach(attempt -> attempt.acknowledged(UNACKNOWLEDGED));
    } else {
      unanswered.put(nextRequestId, new Request(now, attempts));
    }
  }

  /** Acts on a broker that is late, and returns when to look again. */
  long watch(long now) {
    if (now < restUntil) {
      return restUntil;
    }
    long since = blockedSince;
    for (Request request : unanswered.values()) {
      if (request.attempts().stream().anyMatch(PartitionQueue.Attempt::isAwaited)) {
        since = Math.min(since, request.sentAt());
        break;
      }
    }
    if (since == Time.NEVER) {
      return Time.NEVER;
    }
    since = Math.max(since, restUntil);
    if (now - since < Time.SUSPICION) {
      return since + Time.SUSPICION;
    }
    if (now - since > SILENCE_LIMIT) {
      call.cancel("the broker is silent", null);
      brokers.channels().reconnect(address);
      broke(
          new QuorumlogException(
              ErrorCode.REQUEST_TIMED_OUT, "broker " + broker + " does not answer", true));
      return now;
    }
    routes.suspect(broker);
    return now + Time.SUSPICION;
  }

  /** The broker ends the stream in turn, once it has read everything. */
  void finish() {
    if (failure == null) {
      call.halfClose();
    }
  }

  private void answered(WriteResponse response) {
    if (response.getThrottleMs() > 0) {
      restUntil = Time.now() + response.getThrottleMs() * Time.MILLISECOND;
    }
    Request request = unanswered.remove(response.getRequestId());
    if (request == null) {
      return;
    }
    for (int index = 0; index < request.attempts().size(); index++) {
      PartitionQueue.Attempt attempt = request.attempts().get(index);
      WriteResult result = response.getResults(index);
      if (result.getRefusal().getCode() == ErrorCode.NONE) {
        attempt.acknowledged(result);
      } else if (attempt.isAwaited()) {
        QuorumlogException refusal = QuorumlogException.of(result.getRefusal());
        attempt.failed(refusal);
        PartitionQueue queue = attempt.queue();
        if (!refusal.isRetriable() && !refusal.isUnknownTopic()) {
          routes.refreshIfOlderThan(Time.SECOND);
        } else if (routes.redirect(queue.partition(), broker, result.getRefusal())) {
          queue.retryNow();
        }
      }
    }
  }

  private void broke(QuorumlogException cause) {
    if (failure != null) {
      return;
    }
    failure = cause;
    brokers.shun(address);
    // Whatever ended the stream, the broker may have acted on requests that it had already read.
    QuorumlogException unknown = cause.withOutcome(true);
    for (Request request : unanswered.values()) {
      request.attempts().forEach(attempt -> attempt.failed(unknown));
    }
    unanswered.clear();
  }

  private ClientCall.Listener<WriteResponse> postingTo(Mailbox mailbox) {
    return new ClientCall.Listener<>() {
      @Override
      public void onReady() {
        mailbox.ring();
      }

      @Override
      public void onMessage(WriteResponse response) {
        mailbox.post(() -> answered(response));
      }

      @Override
      public void onClose(Status status, Metadata trailers) {
        Status end =
            status.isOk() ? Status.UNAVAILABLE.withDescription("the stream ended") : status;
        mailbox.post(() -> broke(Statuses.toException(address, end, trailers)));
      }
    };
  }
}
