package dev.quorumlog.broker.transport.peer;

import dev.quorumlog.broker.service.security.Tls;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.TimeUnit;

/** Event loops and the kinds of socket that go with them: epoll where it loads, else NIO. */
public record Sockets(
    EventLoopGroup loops,
    Class<? extends ServerChannel> server,
    Class<? extends Channel> client,
    Tls tls)
    implements AutoCloseable {

  /** Makes loops whose threads are named after {@code name}. */
  public static Sockets open(String name, int threads) {
    var factory = new DefaultThreadFactory(name, true);
    return Epoll.isAvailable()
        ? new Sockets(
            new MultiThreadIoEventLoopGroup(threads, factory, EpollIoHandler.newFactory()),
            EpollServerSocketChannel.class,
            EpollSocketChannel.class,
            Tls.NONE)
        : new Sockets(
            new MultiThreadIoEventLoopGroup(threads, factory, NioIoHandler.newFactory()),
            NioServerSocketChannel.class,
            NioSocketChannel.class,
            Tls.NONE);
  }

  /** The same loops, for links between nodes that use this TLS. */
  public Sockets with(Tls keys) {
    return new Sockets(loops, server, client, keys);
  }

  @Override
  public void close() {
    loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly(2, TimeUnit.SECONDS);
  }
}
