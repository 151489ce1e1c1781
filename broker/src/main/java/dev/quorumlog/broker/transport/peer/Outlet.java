package dev.quorumlog.broker.transport.peer;

import com.google.common.net.HostAndPort;
import dev.quorumlog.internal.Opening;
import dev.quorumlog.internal.Receipt;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.netty.channel.EventLoop;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One outgoing stream on a connection of its own, opened again whenever it ends. All of it runs on
 * one event loop.
 */
final class Outlet<T> {
  private static final long FIRST_RETRY_MILLIS = 50;
  private static final long LAST_RETRY_MILLIS = 200;

  /** How much gRPC may hold unsent before the stream counts as full. */
  private static final int UNSENT_BYTES = 1 << 20;

  /** What the owner is told. */
  interface Listener {
    /** The receiver has accepted the stream, or the stream has room again. */
    void writable();

    /** The attempt or the stream has ended. Of a stream that was open, anything may be lost. */
    void ended(boolean wasOpen, Status status);
  }

  /** Where an outlet leads, and what it runs on. */
  record Route(Sockets sockets, EventLoop loop, HostAndPort address, Supplier<Opening> opening) {}

  private final Route route;
  private final MethodDescriptor<T, Receipt> method;
  private final Supplier<T> probe;
  private final Listener listener;
  private @Nullable Attempt attempt;
  private long retryMillis = FIRST_RETRY_MILLIS;
  private boolean closed;

  Outlet(Route route, MethodDescriptor<T, Receipt> method, Supplier<T> probe, Listener listener) {
    this.route = route;
    this.method = method;
    this.probe = probe;
    this.listener = listener;
  }

  /** Connects now, unless it is connected or trying. */
  void open() {
    if (attempt == null && !closed) {
      attempt = new Attempt();
      // A call would otherwise be cancelled along with whichever incoming call prompted it.
      Context.ROOT.run(attempt::start);
    }
  }

  boolean isOpenOrOpening() {
    return attempt != null;
  }

  boolean isWritable() {
    return attempt != null && attempt.accepted && attempt.call.isReady();
  }

  /** Only while {@link #isWritable}. */
  void write(T message) {
    if (attempt != null) {
      attempt.call.sendMessage(message);
    }
  }

  /**
   * Probes the stream, and returns for how many ticks in a row it has not answered. Ticks are
   * counted, not time, so that a pause of this process is not blamed on the link.
   */
  int tick() {
    if (attempt == null) {
      return 0;
    }
    int silentTicks = attempt.silentTicks++;
    if (silentTicks == 0 && attempt.accepted) {
      attempt.call.sendMessage(probe.get());
    }
    return silentTicks;
  }

  /** Gives up the connection and makes another. */
  void replace(String why) {
    if (attempt != null) {
      attempt.end(Status.UNAVAILABLE.withDescription(why));
    }
  }

  /** Ends the stream for good, after what has been written. Returns its connection, if any. */
  Stream<ManagedChannel> close() {
    closed = true;
    Attempt last = attempt;
    attempt = null;
    if (last != null) {
      last.call.halfClose();
      last.channel.shutdown();
      later(last.channel::shutdownNow, 1000);
    }
    return Stream.ofNullable(last).map(closing -> closing.channel);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Each task is harmless when it is late.
  private void later(Runnable task, long millis) {
    route.loop().schedule(task, millis, TimeUnit.MILLISECONDS);
  }

  private final class Attempt extends ClientCall.Listener<Receipt> {
    private final ManagedChannel channel = Wire.dial(route.sockets(), route.address());
    private final ClientCall<T, Receipt> call =
        channel.newCall(method, CallOptions.DEFAULT.withOnReadyThreshold(UNSENT_BYTES));
    private boolean accepted;
    private int silentTicks;

    void start() {
      Metadata headers = new Metadata();
      headers.put(Wire.OPENING, route.opening().get());
      call.start(this, headers);
      call.request(Integer.MAX_VALUE);
    }

    @Override
    public void onMessage(Receipt receipt) {
      whileCurrent(
          () -> {
            silentTicks = 0;
            retryMillis = FIRST_RETRY_MILLIS;
            accepted = true;
            listener.writable();
          });
    }

    @Override
    public void onReady() {
      whileCurrent(listener::writable);
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      whileCurrent(() -> end(status));
    }

    void end(Status status) {
      attempt = null;
      channel.shutdownNow();
      later(Outlet.this::open, retryMillis);
      retryMillis = Math.min(LAST_RETRY_MILLIS, retryMillis * 2);
      listener.ended(accepted, status);
    }

    private void whileCurrent(Runnable event) {
      try {
        route
            .loop()
            .execute(
                () -> {
                  if (attempt == this) {
                    event.run();
                  }
                });
      } catch (RejectedExecutionException stopped) {
        channel.shutdownNow();
      }
    }
  }
}
