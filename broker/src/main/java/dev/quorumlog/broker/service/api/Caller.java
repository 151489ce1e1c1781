package dev.quorumlog.broker.service.api;

import dev.quorumlog.broker.service.security.Principal;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * Who makes a call.
 *
 * @param host the client's address, for descriptions and logs
 * @param port the client's, which tells its connections apart; 0 if there is none
 */
public record Caller(String host, int port, Principal principal) {
  /** The node, asking for its own pages. Whoever sees the answers must have been checked. */
  public static final Caller NODE = new Caller("monitoring", 0, Principal.NODE);

  /** The client at the far end of a connection, before it has signed in. */
  public static Caller at(@Nullable SocketAddress remote) {
    return remote instanceof InetSocketAddress from
        ? new Caller(from.getAddress().getHostAddress(), from.getPort(), Principal.ANONYMOUS)
        : new Caller("", 0, Principal.ANONYMOUS);
  }

  /** The same client, once it has signed in. */
  public Caller as(Principal user) {
    return new Caller(host, port, user);
  }
}
