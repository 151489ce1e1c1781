package dev.quorumlog.broker.transport;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.service.security.Lock;
import io.grpc.netty.NettyServerBuilder;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.group.ChannelGroup;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.AttributeKey;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSession;

/**
 * Where a listener takes clients, and how they must sign in.
 *
 * @param loops stay their owner's, who ends them after the listener has closed
 */
public record Port(
    HostAndPort address, Lock lock, EventLoopGroup loops, ChannelFactory<ServerChannel> channels) {
  /** It outlives the pipeline, as do the writes of a producer that has hung up. */
  private static final AttributeKey<SSLEngine> TLS = AttributeKey.valueOf(Port.class, "tls");

  private InetSocketAddress socketAddress() {
    return new InetSocketAddress(address.getHost(), address.getPort());
  }

  /** Binds, and gives {@code accept} each connection, with any TLS on it. All join {@code open}. */
  public void listen(ChannelGroup open, Consumer<Channel> accept) throws IOException {
    ChannelFuture bound =
        new ServerBootstrap()
            .group(loops)
            .channelFactory(channels)
            .option(ChannelOption.SO_REUSEADDR, true)
            .childOption(ChannelOption.TCP_NODELAY, true)
            .childHandler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel connection) {
                    open.add(connection);
                    SslContext tls = lock.tls();
                    if (tls != null) {
                      SslHandler handler = tls.newHandler(connection.alloc());
                      // Merging small writes would cost a copy of every large one.
                      handler.setWrapDataSize(0);
                      connection.attr(TLS).set(handler.engine());
                      connection.pipeline().addFirst(handler);
                    }
                    accept.accept(connection);
                  }
                })
            .bind(socketAddress())
            .awaitUninterruptibly();
    if (!bound.isSuccess()) {
      throw new IOException(bound.cause());
    }
    open.add(bound.channel());
  }

  /** The TLS session of a connection that {@link #listen} took on a listener with TLS. */
  public static SSLSession sessionOf(Channel connection) {
    return connection.attr(TLS).get().getSession();
  }

  /** A gRPC server whose calls run on the loops, and which clears dead connections away. */
  public NettyServerBuilder grpcServer(int maxReadBytes) {
    return NettyServerBuilder.forAddress(socketAddress())
        .bossEventLoopGroup(loops)
        .workerEventLoopGroup(loops)
        .channelFactory(channels)
        .sslContext(lock.tls())
        .withChildOption(
            ChannelOption.RECVBUF_ALLOCATOR,
            new AdaptiveRecvByteBufAllocator(512, 2048, maxReadBytes))
        .directExecutor()
        .keepAliveTime(30, TimeUnit.SECONDS)
        .keepAliveTimeout(30, TimeUnit.SECONDS);
  }
}
