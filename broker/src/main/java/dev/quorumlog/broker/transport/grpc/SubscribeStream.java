package dev.quorumlog.broker.transport.grpc;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static dev.quorumlog.broker.contract.call.RefusedException.invalid;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.consumer.HostedConsumer;
import dev.quorumlog.broker.service.consumer.HostedConsumer.Page;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SubscribeRequest;
import dev.quorumlog.v1.SubscribeResponse;
import dev.quorumlog.v1.TopicPartition;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One member of a group, on one stream. Records are read only when the client has taken the last
 * ones, and a commit starts only when the last is answered, so a slow client holds little memory.
 */
final class SubscribeStream extends AnsweringCall<SubscribeResponse> {
  private static final int DEFAULT_SESSION_MILLIS = 45_000;
  private static final int POLL_BYTES = 512 << 10;
  private static final int POLL_MILLIS = 30_000;

  /** The broker heartbeats for the client, so this is what ends one that has stopped reading. */
  private static final int MAX_STALL_MINUTES = 5;

  private final Inbox inbox;
  private @Nullable HostedConsumer consumer;
  private @Nullable Future<?> stallTimer;
  private boolean polling;
  private boolean requestOwed;
  private boolean takesRequest = true;
  private boolean halfClosed;
  private boolean hasCommitted;
  private boolean ending;

  SubscribeStream(ServerCall<byte[], SubscribeResponse> call, CallContext context) {
    super(call, context);
    inbox = new Inbox(call, context.sentAhead());
    inbox.readOrPause();
  }

  @Override
  public void onMessage(byte[] bytes) {
    inbox.add(bytes);
    takeRequest();
  }

  private void takeRequest() {
    byte[] next = takesRequest ? inbox.poll() : null;
    if (next != null) {
      takesRequest = false;
      handle(next);
    }
    if (!inbox.readOrPause()) {
      refuse(Admission.NO_MEMORY.toBuilder().setMayHaveBeenWritten(hasCommitted).build());
    } else if (halfClosed && inbox.isEmpty()) {
      halfClosed = false;
      finish();
    }
  }

  private void handle(byte[] bytes) {
    try {
      SubscribeRequest request = Requests.parse(SubscribeRequest.getDefaultInstance(), bytes);
      if (consumer == null && request.hasStart()) {
        start(request.getStart());
      } else if (consumer != null && request.hasCommit()) {
        commit(consumer, request.getCommit());
      } else {
        throw invalid("A Subscribe stream carries one `start`, and after it only `commit`s.");
      }
    } catch (RefusedException e) {
      refuse(e.refusal());
    }
  }

  @Override
  public void onHalfClose() {
    halfClosed = true;
    takeRequest();
  }

  /** Tools such as grpcurl close their side right after the start, and expect to go on reading. */
  private void finish() {
    if (consumer == null) {
      refuse(invalid("The stream ended without a `start`.").refusal());
    } else if (hasCommitted && !over) {
      ending = true;
      calls.when(
          consumer.stop(),
          stopped -> {
            if (!over) {
              onComplete();
              call.close(Status.OK, new Metadata());
            }
          },
          this::refuse);
    }
  }

  @Override
  public void onReady() {
    HostedConsumer reader = consumer;
    if (over || ending || reader == null) {
      return;
    }
    if (!call.isReady()) {
      if (stallTimer == null) {
        stallTimer = calls.timer(TimeUnit.MINUTES.toMillis(MAX_STALL_MINUTES), this::stalled);
      }
      return;
    }
    releaseUnread();
    if (!polling) {
      poll(reader);
    }
    if (requestOwed) {
      requestOwed = false;
      takesRequest = true;
      takeRequest();
    }
  }

  private void start(SubscribeRequest.Start start) {
    if (start.getTopicsCount() == 0) {
      throw invalid("`start` names no topic.");
    }
    if (start.getIsolation() == Isolation.UNRECOGNIZED) {
      throw new RefusedException(Refusals.unknownIsolation());
    }
    OffsetQuery.Kind reset =
        switch (start.getAutoOffsetReset()) {
          case "earliest" -> OffsetQuery.Kind.EARLIEST;
          case "latest", "" -> OffsetQuery.Kind.LATEST;
          default ->
              throw invalid(
                  "auto_offset_reset is earliest or latest, not %s."
                      .formatted(quote(start.getAutoOffsetReset())));
        };
    var options =
        new HostedConsumer.Options(
            start.getGroup(),
            "subscribe",
            start.hasInstanceId() ? start.getInstanceId() : null,
            start.getSessionTimeoutMs() == 0 ? DEFAULT_SESSION_MILLIS : start.getSessionTimeoutMs(),
            reset,
            false,
            start.getIsolation());
    consumer = new HostedConsumer(calls, options, this::assigned);
    consumer.positions().commitGapsToo();
    consumer.subscribe(start.getTopicsList());
    call.sendHeaders(new Metadata());
    requestOwed = true;
    onReady();
  }

  private void commit(HostedConsumer member, SubscribeRequest.Commit commit) {
    hasCommitted = true;
    member
        .positions()
        .commit(
            commit.getOffsetsList(),
            results -> {
              send(
                  SubscribeResponse.newBuilder()
                      .setCommitted(CommitOffsetsResponse.newBuilder().addAllResults(results)));
              requestOwed = true;
              onReady();
            });
  }

  private void assigned(List<TopicPartition> partitions) {
    send(
        SubscribeResponse.newBuilder()
            .setAssigned(SubscribeResponse.Assigned.newBuilder().addAllPartitions(partitions)));
  }

  /** The records are sent as they are handed out, so that none can follow a newer assignment. */
  @SuppressWarnings("FutureReturnValueIgnored") // The callback deals with both outcomes.
  private void poll(HostedConsumer reader) {
    polling = true;
    reader
        .poll(POLL_BYTES, POLL_MILLIS)
        .whenComplete(
            (pages, failure) -> {
              if (failure != null) {
                refuse(Failures.refusalOf(failure));
              } else {
                charge(pages.stream().mapToLong(this::send).sum());
              }
            });
  }

  /** The next poll waits until the budget has covered what was just sent. */
  private void charge(long bytes) {
    if (!over && !context.answers().admit(bytes, calls.loop(), this::charged)) {
      calls.after(LoopCalls.RETRY_MILLIS, () -> charge(bytes));
    }
  }

  private void charged(Admission.Charge charge) {
    if (over || call.isReady()) {
      charge.release();
    } else {
      releaseUnread();
      unread = charge;
      charge.awaitClient(() -> giveWay(SubscribeResponse.getDefaultInstance()));
    }
    calls
        .loop()
        .execute(
            () -> {
              polling = false;
              onReady();
            });
  }

  private long send(Page page) {
    var records =
        SubscribeResponse.Records.newBuilder()
            .setTopic(page.partition().getTopic())
            .setPartition(page.partition().getPartition())
            .addAllRecords(page.records());
    SubscribeResponse.Missed missed = page.missed();
    return send(
        SubscribeResponse.newBuilder()
            .setRecords(missed == null ? records : records.setMissed(missed)));
  }

  private long send(SubscribeResponse.Builder response) {
    SubscribeResponse message = response.build();
    if (!over) {
      call.sendMessage(message);
    }
    return message.getSerializedSize();
  }

  private void stalled() {
    refuse(
        Refusals.of(
            ErrorCode.REQUEST_TIMED_OUT,
            "The client read nothing for %d minutes, so its partitions go to other members."
                .formatted(MAX_STALL_MINUTES)));
  }

  @Override
  void releaseUnread() {
    super.releaseUnread();
    if (stallTimer != null) {
      stallTimer.cancel(false);
      stallTimer = null;
    }
  }

  @Override
  void refuse(Refusal refusal) {
    if (!over) {
      onComplete();
      CallContext.refuse(call, refusal);
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Nobody is left to hear that it has left.
  @Override
  public void onComplete() {
    over = true;
    inbox.close();
    releaseUnread();
    if (consumer != null) {
      consumer.stop();
    }
  }
}
