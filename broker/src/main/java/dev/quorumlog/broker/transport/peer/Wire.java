package dev.quorumlog.broker.transport.peer;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.transport.RawBytes;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.internal.HelloRequest;
import dev.quorumlog.internal.HelloResponse;
import dev.quorumlog.internal.Opening;
import dev.quorumlog.internal.PeerGrpc;
import dev.quorumlog.internal.Receipt;
import io.grpc.Drainable;
import io.grpc.KnownLength;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.netty.NegotiationType;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.netty.handler.ssl.SslContext;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** The methods of {@code peer.proto} as both ends use them, and their limits. */
final class Wire {
  /** The largest batch, with room for what may share its frame. */
  static final int MAX_FRAME_BYTES = 96 << 20;

  static final int WINDOW_BYTES = 16 << 20;

  static final Metadata.Key<Opening> OPENING =
      Metadata.Key.of(
          "quorumlog-opening-bin", ProtoUtils.metadataMarshaller(Opening.getDefaultInstance()));

  static final MethodDescriptor<HelloRequest, HelloResponse> HELLO = PeerGrpc.getHelloMethod();
  static final MethodDescriptor<Heartbeat, Receipt> HEARTBEATS = PeerGrpc.getBeatsMethod();
  static final MethodDescriptor<Frame, Receipt> FRAMES_OUT = frames(new Outgoing());
  static final MethodDescriptor<byte[], Receipt> FRAMES_IN = frames(new RawBytes());

  private Wire() {}

  /** A connection of its own. It resolves the name anew and has no history of back-off. */
  static ManagedChannel dial(Sockets sockets, HostAndPort address) {
    SslContext tls = sockets.tls().toPeers();
    return NettyChannelBuilder.forAddress(address.getHost(), address.getPort())
        .eventLoopGroup(sockets.loops())
        .channelType(sockets.client())
        .negotiationType(tls == null ? NegotiationType.PLAINTEXT : NegotiationType.TLS)
        .sslContext(tls)
        .proxyDetector(target -> null)
        .directExecutor()
        .disableRetry()
        .disableServiceConfigLookUp()
        // A fixed window also turns off the pings that would measure the link.
        .flowControlWindow(WINDOW_BYTES)
        .build();
  }

  private static <T> MethodDescriptor<T, Receipt> frames(
      MethodDescriptor.Marshaller<T> marshaller) {
    var declared = PeerGrpc.getFramesMethod();
    return declared.toBuilder(marshaller, declared.getResponseMarshaller()).build();
  }

  private static final class Outgoing implements MethodDescriptor.Marshaller<Frame> {
    @Override
    public InputStream stream(Frame frame) {
      return new FrameStream(frame);
    }

    @Override
    public Frame parse(InputStream stream) {
      throw new UnsupportedOperationException("frames are received as bytes");
    }
  }

  /** Lets gRPC copy a frame straight into the socket's buffers. */
  private static final class FrameStream extends InputStream implements Drainable, KnownLength {
    private final Frame frame;
    private @Nullable InputStream rest;

    FrameStream(Frame frame) {
      this.frame = frame;
    }

    @Override
    public int drainTo(OutputStream target) throws IOException {
      if (rest != null) {
        return (int) rest.transferTo(target);
      }
      frame.writeTo(target);
      rest = InputStream.nullInputStream();
      return frame.sizeBytes();
    }

    @Override
    public int available() throws IOException {
      return rest == null ? frame.sizeBytes() : rest.available();
    }

    @Override
    public int read() throws IOException {
      return rest().read();
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      return rest().read(into, offset, length);
    }

    private InputStream rest() {
      if (rest == null) {
        rest = new ByteArrayInputStream(frame.toByteArray());
      }
      return rest;
    }
  }
}
