package dev.quorumlog.broker.transport.kafka;

import static java.util.Objects.requireNonNull;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.security.Lock;
import dev.quorumlog.broker.service.security.Passwords;
import dev.quorumlog.broker.transport.kafka.exchange.Shared;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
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
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.timeout.IdleStateHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Listens for Kafka's clients. */
public final class KafkaListener implements AutoCloseable {
  private final ChannelGroup clients =
      new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE, true);
  private final ExecutorService inflaters =
      Executors.newFixedThreadPool(
          Math.max(2, Runtime.getRuntime().availableProcessors() / 2),
          new DefaultThreadFactory("kafka-inflate", true));
  private final Shared shared;
  private final Lock lock;
  private final List<String> mechanisms;

  private KafkaListener(Api api, NodeSettings settings, Lock lock) {
    this.lock = lock;
    mechanisms = settings.security().mechanisms();
    shared = new Shared(api, settings.nodeId(), inflaters);
  }

  /**
   * Binds the node's Kafka listener. The caller keeps the event loops, and ends them after this.
   */
  public static KafkaListener start(
      Api api,
      NodeSettings settings,
      Lock lock,
      EventLoopGroup loops,
      ChannelFactory<ServerChannel> channels)
      throws IOException {
    KafkaListener listener = new KafkaListener(api, settings, lock);
    listener.bind(requireNonNull(settings.listeners().get(ListenerName.KAFKA)), loops, channels);
    return listener;
  }

  private void bind(
      HostAndPort address, EventLoopGroup loops, ChannelFactory<ServerChannel> channels)
      throws IOException {
    ChannelFuture bound =
        new ServerBootstrap()
            .group(loops)
            .channelFactory(channels)
            .option(ChannelOption.SO_REUSEADDR, true)
            .childOption(ChannelOption.TCP_NODELAY, true)
            .childOption(ChannelOption.SO_KEEPALIVE, true)
            .childHandler(
                new ChannelInitializer<Channel>() {
                  @Override
                  protected void initChannel(Channel channel) {
                    accept(channel);
                  }
                })
            .bind(address.getHost(), address.getPort())
            .awaitUninterruptibly();
    if (!bound.isSuccess()) {
      close();
      throw new IOException(
          "Cannot listen for Kafka clients on " + address + ": " + bound.cause().getMessage(),
          bound.cause());
    }
    clients.add(bound.channel());
  }

  private void accept(Channel channel) {
    clients.add(channel);
    channel
        .config()
        .setRecvByteBufAllocator(new AdaptiveRecvByteBufAllocator(512, 2048, Limits.READ_BYTES));
    lock.secure(channel);
    Passwords passwords = lock.passwords();
    channel
        .pipeline()
        .addLast(new IdleStateHandler(Limits.IDLE_SECONDS, 0, 0))
        .addLast(
            passwords == null
                ? new Connection(shared, channel)
                : new SignIn(passwords, mechanisms, user -> new Connection(shared, channel, user)));
  }

  /** Stops listening and closes every connection. */
  @Override
  public void close() {
    clients.close().awaitUninterruptibly(5, TimeUnit.SECONDS);
    inflaters.shutdown();
  }
}
