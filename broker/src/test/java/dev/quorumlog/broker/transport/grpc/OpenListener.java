package dev.quorumlog.broker.transport.grpc;

import static org.awaitility.Awaitility.await;

import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.contract.settings.TestSettings;
import dev.quorumlog.broker.service.security.Lock;
import dev.quorumlog.broker.transport.Port;
import dev.quorumlog.broker.transport.descriptors.ClientConnections;
import dev.quorumlog.broker.transport.descriptors.DescriptorBudget;
import dev.quorumlog.broker.transport.peer.Sockets;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A listener on loopback for each test, with a {@link ScriptedApi} behind it. */
final class OpenListener implements BeforeEachCallback, AfterEachCallback {
  static final int MAX_CONNECTIONS = 3;

  final ScriptedApi api = new ScriptedApi();
  private final Sockets sockets = Sockets.open("test-listener", 1);
  private final List<ManagedChannel> channels = new ArrayList<>();
  GrpcListener server;
  ManagedChannel channel;
  int port;

  /** Collects what a stream is sent. */
  static final class Answers<T> implements StreamObserver<T> {
    final List<T> values = new CopyOnWriteArrayList<>();
    final CompletableFuture<Boolean> end = new CompletableFuture<>();

    @Override
    public void onNext(T value) {
      values.add(value);
    }

    @Override
    public void onError(Throwable failure) {
      end.completeExceptionally(failure);
    }

    @Override
    public void onCompleted() {
      end.complete(true);
    }
  }

  static ConditionFactory soon() {
    return await().atMost(Duration.ofSeconds(60)).pollInterval(Duration.ofMillis(10));
  }

  @Override
  public void beforeEach(ExtensionContext context) throws IOException {
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    NodeSettings settings =
        TestSettings.of(
            Map.of(
                "broker.id",
                "1",
                "log.dirs",
                "unused",
                "listeners",
                "GRPC://127.0.0.1:" + port,
                "max.connections",
                Integer.toString(MAX_CONNECTIONS)));
    var clients = new ClientConnections(settings, new DescriptorBudget(65_536));
    server =
        GrpcListener.start(
            api,
            new Port(
                settings.listeners().get(ListenerName.GRPC),
                new Lock(null, null),
                sockets.loops(),
                clients.listener(ListenerName.GRPC, sockets.server())));
    channel = connect();
  }

  ManagedChannel connect() {
    channels.add(
        NettyChannelBuilder.forAddress("127.0.0.1", port)
            .usePlaintext()
            .flowControlWindow(64 << 10)
            .build());
    return channels.get(channels.size() - 1);
  }

  @Override
  public void afterEach(ExtensionContext context) {
    channels.forEach(ManagedChannel::shutdownNow);
    server.close();
    sockets.close();
  }
}
