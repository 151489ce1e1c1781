package dev.quorumlog.broker.transport;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.service.security.Lock;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.group.ChannelGroup;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.function.Consumer;

/**
 * Where a listener takes clients, and how they must sign in.
 *
 * @param loops stay their owner's, who ends them after the listener has closed
 */
public record Port(
    HostAndPort address, Lock lock, EventLoopGroup loops, ChannelFactory<ServerChannel> channels) {
  public InetSocketAddress socketAddress() {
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
                    lock.secure(connection);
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
}
