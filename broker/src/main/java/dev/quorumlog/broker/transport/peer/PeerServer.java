package dev.quorumlog.broker.transport.peer;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.service.security.Lock;
import dev.quorumlog.broker.transport.Port;
import dev.quorumlog.broker.transport.descriptors.PeerConnections;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.internal.HelloRequest;
import dev.quorumlog.internal.HelloResponse;
import dev.quorumlog.internal.Opening;
import dev.quorumlog.internal.PeerGrpc;
import dev.quorumlog.internal.Receipt;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes the streams of other nodes. Until {@link #deliverTo} it answers only Hello. */
public final class PeerServer implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(PeerServer.class);

  /** How many frames of one stream may wait for the node. */
  private static final int FRAMES_AHEAD = 32;

  private record Sender(int node, long runId) {}

  private record Receiver(PeerEvents events, IntConsumer onContact) {}

  private final LocalPeer self;
  private final Function<HelloRequest, CompletableFuture<HelloResponse>> hello;
  private final Map<Sender, Inlet<?>> heartbeatInlets = new ConcurrentHashMap<>();
  private final Map<Sender, Inlet<?>> frameInlets = new ConcurrentHashMap<>();
  private final CompletableFuture<Integer> firstContact = new CompletableFuture<>();
  private final PeerConnections connections;
  private final Server server;
  private volatile @Nullable Receiver receiver;

  /** Listens at once. */
  public PeerServer(
      LocalPeer self,
      HostAndPort address,
      Sockets sockets,
      PeerConnections connections,
      Function<HelloRequest, CompletableFuture<HelloResponse>> hello)
      throws IOException {
    this.self = self;
    this.hello = hello;
    this.connections = connections;
    SslContext tls = sockets.tls().server(ListenerName.PEER);
    var lock = new Lock(tls, null);
    NettyServerBuilder builder =
        new Port(address, lock, sockets.loops(), connections.listener(sockets.server()))
            .grpcServer(512 << 10);
    if (tls != null && sockets.tls().isOptionalForPeers()) {
      builder.protocolNegotiator(new OptionalTls(tls));
    }
    server =
        builder
            .flowControlWindow(Wire.WINDOW_BYTES)
            .maxInboundMessageSize(Wire.MAX_FRAME_BYTES)
            .maxConcurrentCallsPerConnection(4)
            .addService(
                ServerServiceDefinition.builder(PeerGrpc.SERVICE_NAME)
                    .addMethod(Wire.HELLO, ServerCalls.asyncUnaryCall(this::answerHello))
                    .addMethod(
                        Wire.HEARTBEATS,
                        (call, headers) ->
                            new HeartbeatInlet(call, headers).start(Integer.MAX_VALUE))
                    .addMethod(
                        Wire.FRAMES_IN,
                        (call, headers) -> new FrameInlet(call, headers).start(FRAMES_AHEAD))
                    .build())
            .build()
            .start();
  }

  /** The port that it listens on. */
  public int port() {
    return server.getPort();
  }

  /** Accepts streams from now on, and tells {@code onContact} whose they are. */
  public void deliverTo(PeerEvents events, IntConsumer onContact) {
    receiver = new Receiver(events, onContact);
  }

  /** Completes with the first node of this cluster that tries to open a stream. */
  public CompletableFuture<Integer> firstContact() {
    return firstContact;
  }

  @Override
  public void close() {
    try {
      server.shutdownNow().awaitTermination(2, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The caller has a deadline.
  private void answerHello(HelloRequest request, StreamObserver<HelloResponse> answer) {
    hello
        .apply(request)
        .thenAccept(
            response -> {
              answer.onNext(response);
              answer.onCompleted();
            });
  }

  /** One incoming stream. A newer one of the same kind from the same sender takes its place. */
  private abstract class Inlet<T> extends ServerCall.Listener<T> {
    final ServerCall<T, Receipt> call;
    final Sender sender;
    private final @Nullable Opening opening;
    private final Map<Sender, Inlet<?>> current;
    private final @Nullable Receiver target = receiver;
    private volatile boolean ended;

    Inlet(ServerCall<T, Receipt> call, Metadata headers, Map<Sender, Inlet<?>> current) {
      this.call = call;
      this.current = current;
      opening = headers.get(Wire.OPENING);
      sender =
          opening == null
              ? new Sender(-1, 0)
              : new Sender(opening.getFromNode(), opening.getRunId());
    }

    abstract void deliver(T message, PeerEvents events);

    /** The stream has ended with no other in its place. */
    void broken(PeerEvents events) {}

    final Inlet<T> start(int messagesAhead) {
      if (opening == null) {
        refuse("this port is for the nodes of a cluster; clients use the GRPC listener");
      } else if (opening.getToNode() != self.nodeId()) {
        refuse("node " + self.nodeId() + " is at that address");
      } else if (admits(opening.getClusterId())) {
        if (!opening.getClusterId().isEmpty()) {
          firstContact.complete(sender.node());
        }
        accept(messagesAhead);
      }
      return this;
    }

    private void accept(int messagesAhead) {
      if (target == null) {
        end(Status.UNAVAILABLE.withDescription("it is starting"));
        return;
      }
      connections.recognize(call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR));
      call.sendHeaders(new Metadata());
      sendReceipt();
      Inlet<?> old = current.put(sender, this);
      if (old != null) {
        old.end(Status.ABORTED.withDescription("a newer stream has replaced this one"));
      }
      target.onContact().accept(sender.node());
      call.request(messagesAhead);
    }

    /** Either node may join a cluster after the stream opens, so this is asked again and again. */
    final boolean admits(String clusterId) {
      if (!self.isForeign(clusterId)) {
        return true;
      }
      String why = "it is in cluster " + self.clusterId().get() + ", not " + clusterId;
      refuse(why);
      Inlet<?> frames = frameInlets.get(sender);
      if (frames != null) {
        frames.refuse(why);
      }
      return false;
    }

    @Override
    public final void onMessage(T message) {
      if (!ended && target != null && opening != null && admits(opening.getClusterId())) {
        deliver(message, target.events());
      }
    }

    @Override
    public final void onHalfClose() {
      end(Status.OK);
    }

    @Override
    public final void onCancel() {
      end(Status.CANCELLED);
    }

    final synchronized void sendReceipt() {
      if (!ended) {
        call.sendMessage(Receipt.getDefaultInstance());
      }
    }

    final void refuse(String why) {
      end(Status.FAILED_PRECONDITION.withDescription(why));
    }

    private synchronized void end(Status status) {
      if (ended) {
        return;
      }
      ended = true;
      if (!call.isCancelled()) {
        call.close(status, new Metadata());
      }
      if (current.remove(sender, this) && target != null) {
        broken(target.events());
      }
    }
  }

  private final class HeartbeatInlet extends Inlet<Heartbeat> {
    private volatile @Nullable Heartbeat last;

    HeartbeatInlet(ServerCall<Heartbeat, Receipt> call, Metadata headers) {
      super(call, headers, heartbeatInlets);
    }

    @Override
    void deliver(Heartbeat heartbeat, PeerEvents events) {
      if (heartbeat.getSerializedSize() == 0) {
        sendReceipt();
      } else if (admits(heartbeat.getClusterId())) {
        last = heartbeat;
        events.heartbeat(heartbeat);
      }
    }

    @Override
    void broken(PeerEvents events) {
      Heartbeat heartbeat = last;
      if (heartbeat != null) {
        events.linkBroken(sender.node(), heartbeat.getBootId());
      }
    }
  }

  private final class FrameInlet extends Inlet<byte[]> {
    private final Runnable readOn = () -> call.request(1);

    FrameInlet(ServerCall<byte[], Receipt> call, Metadata headers) {
      super(call, headers, frameInlets);
    }

    @Override
    void deliver(byte[] frame, PeerEvents events) {
      List<PeerMessage> messages;
      try {
        messages = PeerCodec.decode(frame);
      } catch (IllegalArgumentException e) {
        log.warn("A frame from node {} is refused: {}", sender.node(), e.getMessage());
        refuse("a frame is refused: " + e.getMessage());
        return;
      }
      if (messages.isEmpty()) {
        sendReceipt();
        readOn.run();
      } else {
        events.messages(sender.node(), messages, readOn);
      }
    }
  }
}
