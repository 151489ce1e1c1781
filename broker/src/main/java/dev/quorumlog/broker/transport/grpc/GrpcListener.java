package dev.quorumlog.broker.transport.grpc;

import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.security.SignIns;
import dev.quorumlog.broker.transport.Port;
import dev.quorumlog.v1.AccessGrpc;
import dev.quorumlog.v1.AdminGrpc;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.LogGrpc;
import io.grpc.Server;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.grpc.protobuf.services.ProtoReflectionServiceV1;
import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The listener for gRPC clients, and its limits. */
public final class GrpcListener implements AutoCloseable {
  /** The largest batch that a topic can allow, and room for the rest of its request. */
  static final int MAX_MESSAGE_BYTES = 65 << 20;

  static final int MAX_CALLS_A_CONNECTION = 1024;
  static final int MAX_CALLS = 20_000;

  /** How much a client may send ahead on a stream that the listener is not reading. */
  static final int WINDOW_BYTES = 2 << 20;

  private static final int DRAIN_MILLIS = 200;

  private final HealthStatusManager health = new HealthStatusManager();
  private final Server server;

  @SuppressWarnings("deprecation") // Older tools know only the v1alpha reflection service.
  private GrpcListener(Api api, Port port) {
    EventLoopGroup loops = port.loops();
    var limits = new CallLimits(MAX_CALLS, 2 * api.memory().limitBytes(), () -> current(loops));
    setServing(false);
    NettyServerBuilder builder =
        port.grpcServer(256 << 10)
            .flowControlWindow(WINDOW_BYTES)
            .maxInboundMessageSize(MAX_MESSAGE_BYTES)
            .maxConcurrentCallsPerConnection(MAX_CALLS_A_CONNECTION)
            .permitKeepAliveTime(1, TimeUnit.SECONDS)
            .permitKeepAliveWithoutCalls(true)
            .addStreamTracerFactory(limits)
            .addServices(new Services(api, () -> current(loops)).definitions())
            .addService(health.getHealthService())
            .addService(ProtoReflectionServiceV1.newInstance())
            .addService(io.grpc.protobuf.services.ProtoReflectionService.newInstance());
    SignIns signIns = port.lock().signIns();
    if (signIns != null) {
      builder.intercept(new SignIn(signIns, () -> current(loops)));
    }
    // The last to be added runs first.
    server = builder.intercept(limits).build();
  }

  /** Listens on the node's GRPC address. Health is NOT_SERVING until {@link #setServing}. */
  public static GrpcListener start(Api api, Port port) throws IOException {
    GrpcListener listener = new GrpcListener(api, port);
    listener.server.start();
    return listener;
  }

  /** Sets what the health service says. */
  public void setServing(boolean serving) {
    for (String service :
        List.of(
            "",
            AccessGrpc.SERVICE_NAME,
            LogGrpc.SERVICE_NAME,
            GroupsGrpc.SERVICE_NAME,
            AdminGrpc.SERVICE_NAME)) {
      health.setStatus(service, serving ? ServingStatus.SERVING : ServingStatus.NOT_SERVING);
    }
  }

  /** Takes no new call, gives those in progress a moment, and then closes every connection. */
  @Override
  public void close() {
    try {
      server.shutdown().awaitTermination(DRAIN_MILLIS, TimeUnit.MILLISECONDS);
      server.shutdownNow().awaitTermination(2, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static EventExecutor current(EventLoopGroup loops) {
    for (EventExecutor loop : loops) {
      if (loop.inEventLoop()) {
        return loop;
      }
    }
    throw new IllegalStateException("a call must start on its connection's event loop");
  }
}
