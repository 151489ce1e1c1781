package dev.quorumlog.client;

import com.google.common.net.HostAndPort;
import dev.quorumlog.v1.ErrorCode;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ConnectivityState;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.ChannelOption;
import io.netty.channel.RecvByteBufAllocator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One client's connections, one for each address. This is the only place that makes a channel. */
final class Channels implements AutoCloseable {
  /** The largest batch that a topic can allow, and room for the rest of an answer. */
  private static final int MAX_ANSWER_BYTES = 80 * 1024 * 1024;

  /** A fetch's whole answer fits. A fixed window also spares the pings that measure the link. */
  private static final int WINDOW_BYTES = 16 * 1024 * 1024;

  /**
   * In chunks of 16 MiB. gRPC's own are smaller than an answer, so that each answer would have new
   * ones zeroed and faulted in.
   */
  private static final ByteBufAllocator BUFFERS =
      new PooledByteBufAllocator(true, 0, 1, 8192, 11, 256, 64, false);

  private static final RecvByteBufAllocator READ_SIZES =
      new AdaptiveRecvByteBufAllocator(512, 2048, 1024 * 1024);

  private final ConnectionSettings settings;
  private final Map<String, ManagedChannel> byAddress = new HashMap<>();
  private boolean closed;
  private volatile boolean reachedABroker;

  Channels(ConnectionSettings settings) {
    this.settings = settings;
  }

  /** Until this is true, a failure more likely means a wrong address than a failover. */
  boolean hasReachedABroker() {
    return reachedABroker;
  }

  /** Makes one attempt. Cancelling the future cancels the call. */
  <Q, R> CompletableFuture<R> call(
      String address, MethodDescriptor<Q, R> method, Q request, long timeout) {
    CompletableFuture<R> result = new CompletableFuture<>();
    ClientCall<Q, R> call;
    try {
      call =
          newCall(
              address,
              method,
              CallOptions.DEFAULT.withDeadlineAfter(timeout, TimeUnit.NANOSECONDS));
    } catch (QuorumlogException e) {
      return CompletableFuture.failedFuture(e);
    }
    call.start(completing(result, address), new Metadata());
    call.request(2);
    call.sendMessage(request);
    call.halfClose();
    Futures.whenDone(
        result,
        () -> {
          if (result.isCancelled()) {
            call.cancel("the answer is no longer needed", null);
          }
        });
    return result;
  }

  <Q, R> ClientCall<Q, R> newCall(
      String address, MethodDescriptor<Q, R> method, CallOptions options) {
    ManagedChannel channel = channel(address);
    // gRPC would wait up to two minutes before it connects again; our callers pace themselves.
    if (channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE) {
      channel.enterIdle();
    }
    // An application's own gRPC deadline must not cancel calls that outlive its request.
    Context previous = Context.ROOT.attach();
    try {
      return channel.newCall(method, options);
    } finally {
      Context.ROOT.detach(previous);
    }
  }

  /** Makes the next call use a new connection, since the old one may have died in silence. */
  void reconnect(String address) {
    ManagedChannel channel;
    synchronized (this) {
      channel = byAddress.get(address);
    }
    if (channel != null) {
      channel.enterIdle();
    }
  }

  synchronized boolean isClosed() {
    return closed;
  }

  @Override
  public void close() {
    List<ManagedChannel> open;
    synchronized (this) {
      closed = true;
      open = List.copyOf(byAddress.values());
      byAddress.clear();
    }
    open.forEach(ManagedChannel::shutdownNow);
  }

  private synchronized ManagedChannel channel(String address) {
    if (closed) {
      throw new QuorumlogException(ErrorCode.INVALID_REQUEST, "the client is closed", false);
    }
    try {
      return byAddress.computeIfAbsent(address, this::open);
    } catch (IllegalArgumentException | IllegalStateException e) {
      throw new QuorumlogException(
          ErrorCode.BROKER_NOT_AVAILABLE, "'" + address + "' is not a usable address", false, e);
    }
  }

  private ManagedChannel open(String address) {
    HostAndPort target = HostAndPort.fromString(address);
    return settings
        .security()
        .applyTo(NettyChannelBuilder.forAddress(target.getHost(), target.getPort()))
        .userAgent(settings.clientId().replaceAll("[^!-~]", "_"))
        .maxInboundMessageSize(MAX_ANSWER_BYTES)
        .flowControlWindow(WINDOW_BYTES)
        .withOption(ChannelOption.ALLOCATOR, BUFFERS)
        .withOption(ChannelOption.RECVBUF_ALLOCATOR, READ_SIZES)
        .disableRetry()
        .directExecutor()
        .build();
  }

  private <R> ClientCall.Listener<R> completing(CompletableFuture<R> result, String address) {
    return new ClientCall.Listener<>() {
      private @Nullable R answer;

      @Override
      public void onMessage(R message) {
        answer = message;
      }

      @Override
      public void onClose(Status status, Metadata trailers) {
        if (status.isOk() && answer != null) {
          reachedABroker = true;
          result.complete(answer);
        } else if (!result.isDone()) {
          if (Statuses.errorInfo(status, trailers) != null) {
            reachedABroker = true;
          }
          result.completeExceptionally(Statuses.toException(address, status, trailers));
        }
      }
    };
  }
}
