package dev.quorumlog.broker.transport.peer;

import com.google.common.net.HostAndPort;
import dev.quorumlog.internal.HelloRequest;
import dev.quorumlog.internal.HelloResponse;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Asks whoever listens at an address who it is. */
public final class Hello {
  private Hello() {}

  /** Completes within the timeout, and is empty if no node answered. */
  public static CompletableFuture<Optional<HelloResponse>> ask(
      Sockets sockets, HostAndPort address, int ownNodeId, long timeoutMillis) {
    ManagedChannel channel = Wire.dial(sockets, address);
    var answer = new CompletableFuture<Optional<HelloResponse>>();
    ClientCalls.asyncUnaryCall(
        channel.newCall(
            Wire.HELLO,
            CallOptions.DEFAULT.withDeadlineAfter(timeoutMillis, TimeUnit.MILLISECONDS)),
        HelloRequest.newBuilder().setNodeId(ownNodeId).build(),
        new StreamObserver<>() {
          @Override
          public void onNext(HelloResponse response) {
            answer.complete(Optional.of(response));
          }

          @Override
          public void onError(Throwable unanswered) {
            onCompleted();
          }

          @Override
          public void onCompleted() {
            answer.complete(Optional.empty());
            channel.shutdownNow();
          }
        });
    return answer;
  }
}
