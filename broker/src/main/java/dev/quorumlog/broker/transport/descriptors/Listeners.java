package dev.quorumlog.broker.transport.descriptors;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ReflectiveChannelFactory;
import io.netty.channel.ServerChannel;
import java.util.function.Predicate;

/** Listening sockets that judge each connection as it is accepted, before it costs anything. */
final class Listeners {
  private Listeners() {}

  static ChannelFactory<ServerChannel> admitting(
      Class<? extends ServerChannel> type, Predicate<Channel> admits) {
    return () -> {
      ServerChannel socket = new ReflectiveChannelFactory<>(type).newChannel();
      socket
          .pipeline()
          .addLast(
              new ChannelInboundHandlerAdapter() {
                @Override
                public void channelRead(ChannelHandlerContext context, Object accepted) {
                  Channel connection = (Channel) accepted;
                  if (admits.test(connection)) {
                    context.fireChannelRead(connection);
                  } else {
                    // It has no event loop yet, so the ordinary close cannot run.
                    connection.unsafe().closeForcibly();
                  }
                }
              });
      return socket;
    };
  }
}
