package dev.quorumlog.broker.transport.kafka;

import dev.quorumlog.broker.contract.settings.ListenerSettings;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.security.Lock;
import dev.quorumlog.broker.service.security.SignIns;
import dev.quorumlog.broker.transport.Port;
import dev.quorumlog.broker.transport.kafka.exchange.Shared;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.timeout.IdleStateHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Listens for Kafka's clients, on any number of ports. */
public final class KafkaListener implements AutoCloseable {
  private final ChannelGroup clients =
      new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE, true);
  private final ExecutorService inflaters =
      Executors.newFixedThreadPool(
          Math.max(2, Runtime.getRuntime().availableProcessors() / 2),
          new DefaultThreadFactory("kafka-inflate", true));
  private final Shared ofNode;

  public KafkaListener(Api api, NodeSettings settings) {
    ofNode = new Shared(api, settings.nodeId(), inflaters);
  }

  /** Opens one more port. */
  public void listen(ListenerSettings listener, Port port) throws IOException {
    Shared shared = ofNode.on(listener.name());
    port.listen(clients, channel -> accept(channel, shared, port.lock()));
  }

  private static void accept(Channel channel, Shared shared, Lock lock) {
    channel.config().setOption(ChannelOption.SO_KEEPALIVE, true);
    channel
        .config()
        .setRecvByteBufAllocator(new AdaptiveRecvByteBufAllocator(512, 2048, Limits.READ_BYTES));
    SignIns signIns = lock.signIns();
    var session = new Session(channel, signIns);
    channel
        .pipeline()
        .addLast(new IdleStateHandler(Limits.IDLE_SECONDS, 0, 0))
        .addLast(
            signIns != null && signIns.hasSasl()
                ? new SignIn(signIns, session, () -> new Connection(shared, channel, session))
                : new Connection(shared, channel, session));
  }

  /** Stops listening and closes every connection. */
  @Override
  public void close() {
    clients.close().awaitUninterruptibly(5, TimeUnit.SECONDS);
    inflaters.shutdown();
  }
}
