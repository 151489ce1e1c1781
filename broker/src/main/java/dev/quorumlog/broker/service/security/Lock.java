package dev.quorumlog.broker.service.security;

import io.netty.channel.Channel;
import io.netty.handler.ssl.SslContext;
import org.jspecify.annotations.Nullable;

/**
 * What one listener asks of its clients.
 *
 * @param tls null for plaintext
 * @param passwords null if nobody signs in, so that every caller is ANONYMOUS
 */
public record Lock(@Nullable SslContext tls, @Nullable Passwords passwords) {
  /** Puts TLS, if there is any, in front of a new connection's handlers. */
  public void secure(Channel connection) {
    if (tls != null) {
      connection.pipeline().addFirst(tls.newHandler(connection.alloc()));
    }
  }
}
