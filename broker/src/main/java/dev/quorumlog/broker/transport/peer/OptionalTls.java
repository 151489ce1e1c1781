package dev.quorumlog.broker.transport.peer;

import io.grpc.netty.GrpcHttp2ConnectionHandler;
import io.grpc.netty.InternalProtocolNegotiator;
import io.grpc.netty.InternalProtocolNegotiators;
import io.grpc.netty.ProtocolNegotiationEvent;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslContext;
import io.netty.util.AsciiString;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Takes links with TLS and without on one port, while a cluster is switching TLS on. */
final class OptionalTls implements InternalProtocolNegotiator.ProtocolNegotiator {
  /** The first byte of a TLS handshake. HTTP/2 starts with a letter. */
  private static final byte HANDSHAKE = 22;

  private final InternalProtocolNegotiator.ProtocolNegotiator tls;
  private final InternalProtocolNegotiator.ProtocolNegotiator plaintext =
      InternalProtocolNegotiators.serverPlaintext();

  OptionalTls(SslContext context) {
    tls = InternalProtocolNegotiators.serverTls(context);
  }

  @Override
  public AsciiString scheme() {
    return tls.scheme();
  }

  @Override
  public ChannelHandler newHandler(GrpcHttp2ConnectionHandler grpc) {
    return new ChannelInboundHandlerAdapter() {
      private @Nullable Object start;

      @Override
      public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ProtocolNegotiationEvent) {
          start = event;
        } else {
          context.fireUserEventTriggered(event);
        }
      }

      @Override
      public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf first = (ByteBuf) message;
        var chosen = first.getByte(first.readerIndex()) == HANDSHAKE ? tls : plaintext;
        context.pipeline().addAfter(context.name(), null, chosen.newHandler(grpc));
        context.fireUserEventTriggered(Objects.requireNonNull(start));
        context.fireChannelRead(first);
        context.pipeline().remove(this);
      }
    };
  }

  @Override
  public void close() {
    tls.close();
    plaintext.close();
  }
}
