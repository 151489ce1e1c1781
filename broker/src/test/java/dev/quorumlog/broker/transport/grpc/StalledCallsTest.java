package dev.quorumlog.broker.transport.grpc;

import static dev.quorumlog.broker.transport.grpc.OpenListener.soon;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.ServerCall;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class StalledCallsTest {
  @RegisterExtension final OpenListener listener = new OpenListener();

  @Test
  void aMessageThatStopsHalfWayGivesItsMemoryToAWrite() throws IOException {
    var write = ProduceRequest.newBuilder().addRecords(record(500_000)).build();
    try (var stalled = new HalfSentCall(listener.port, LogGrpc.getProduceMethod(), 2_000_000)) {
      // Until its pause counts as a stall, the write is refused.
      soon()
          .ignoreException(StatusRuntimeException.class)
          .untilAsserted(
              () -> {
                log().produce(write);
                assertThat(stalled.isRefused()).isTrue();
              });
    }
  }

  @Test
  void anAnswerThatALiveClientLeavesUnreadGivesWayToAnotherFetch() {
    listener.api.onFetch =
        request ->
            CompletableFuture.completedFuture(
                FetchResponse.newBuilder().addRecords(record(900_000)).build());
    ClientCall<byte[], byte[]> unread = start(LogGrpc.getFetchMethod(), new CompletableFuture<>());
    unread.sendMessage(new byte[0]);
    unread.halfClose();
    soon().until(() -> listener.api.answerMemory.usedBytes() > 0);

    assertThat(log().fetch(FetchRequest.getDefaultInstance()).getRecordsCount()).isEqualTo(1);
    soon().until(() -> listener.api.answerMemory.usedBytes() == 0);
  }

  @Test
  void aMessageThatACallDoesNotTakeEndsItInsteadOfFillingItsWindow() {
    listener.api.onFetch = request -> new CompletableFuture<>();
    for (MethodDescriptor<?, ?> method :
        List.of(LogGrpc.getFetchMethod(), LogGrpc.getTailMethod())) {
      var end = new CompletableFuture<Status.Code>();
      ClientCall<byte[], byte[]> call = start(method, end);
      call.sendMessage(new byte[0]);
      call.sendMessage(new byte[GrpcListener.WINDOW_BYTES / 2]);
      assertThat(end).succeedsWithin(Duration.ofSeconds(60)).isEqualTo(Status.Code.CANCELLED);
    }
  }

  @Test
  void aStreamThatIsSentAheadPaysForItsWindowUntilItCatchesUp() {
    var sentAhead = new Allowance(GrpcListener.WINDOW_BYTES);
    var first = new CountedCall();
    var paused = new Inbox(first, sentAhead);
    var other = new Inbox(new CountedCall(), sentAhead);
    paused.add(new byte[5000]);
    other.add(new byte[5000]);

    assertThat(paused.readOrPause()).isTrue();
    assertThat(first.requested).isZero();
    assertThat(other.readOrPause()).isFalse();

    assertThat(paused.poll()).hasSize(5000);
    assertThat(paused.readOrPause()).isTrue();
    assertThat(first.requested).isEqualTo(1);
    assertThat(other.readOrPause()).isTrue();
  }

  private static final class CountedCall extends ForwardingServerCall<byte[], byte[]> {
    int requested;

    @Override
    public void request(int count) {
      requested += count;
    }

    @Override
    public MethodDescriptor<byte[], byte[]> getMethodDescriptor() {
      return delegate().getMethodDescriptor();
    }

    @Override
    protected ServerCall<byte[], byte[]> delegate() {
      throw new AssertionError("An inbox only asks for messages.");
    }
  }

  /** A call that may send anything, and reads nothing. */
  private ClientCall<byte[], byte[]> start(
      MethodDescriptor<?, ?> method, CompletableFuture<Status.Code> end) {
    ClientCall<byte[], byte[]> call =
        listener.channel.newCall(
            method.toBuilder(Requests.BYTES, Requests.BYTES)
                .setType(MethodType.BIDI_STREAMING)
                .build(),
            CallOptions.DEFAULT);
    call.start(
        new ClientCall.Listener<>() {
          @Override
          public void onClose(Status status, Metadata trailers) {
            end.complete(status.getCode());
          }
        },
        new Metadata());
    return call;
  }

  private LogGrpc.LogBlockingStub log() {
    return LogGrpc.newBlockingStub(listener.channel).withDeadlineAfter(Duration.ofSeconds(60));
  }

  private static PlainRecord record(int sizeBytes) {
    return PlainRecord.newBuilder().setValue(ByteString.copyFrom(new byte[sizeBytes])).build();
  }
}
