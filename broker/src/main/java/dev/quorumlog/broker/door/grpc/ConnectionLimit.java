package dev.quorumlog.broker.door.grpc;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sits on the listening socket, and closes each connection past the limit as it is accepted. */
final class ConnectionLimit extends ChannelInboundHandlerAdapter {
  private static final Logger log = LoggerFactory.getLogger(ConnectionLimit.class);
  private static final long WARNING_GAP_NANOS = TimeUnit.MINUTES.toNanos(1);

  private final int limit;
  private final Allowance connections;
  private long warnedAtNanos = System.nanoTime() - WARNING_GAP_NANOS;

  ConnectionLimit(int limit) {
    this.limit = limit;
    connections = new Allowance(limit);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object accepted) {
    Channel connection = (Channel) accepted;
    if (connections.tryTake(1)) {
      connection.closeFuture().addListener(closed -> connections.giveBack(1));
      context.fireChannelRead(connection);
      return;
    }
    // It has no event loop yet, so the ordinary close cannot run.
    connection.unsafe().closeForcibly();
    if (System.nanoTime() - warnedAtNanos >= WARNING_GAP_NANOS) {
      warnedAtNanos = System.nanoTime();
      log.warn("The gRPC listener is refusing connections: max.connections is {}", limit);
    }
  }
}
