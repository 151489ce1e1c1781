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
 * @param clientId what a gRPC or REST client calls itself, for quotas
 */
public record Caller(String host, int port, Principal principal, String clientId) {
  /** The node, asking for its own pages. Whoever sees the answers must have been checked. */
  public static final Caller NODE = new Caller("monitoring", 0, Principal.NODE);

  public Caller(String host, int port, Principal principal) {
    this(host, port, principal, "");
  }

  /** The client at the far end of a connection, before it has signed in. */
  public static Caller at(@Nullable SocketAddress remote) {
    return remote instanceof InetSocketAddress from
        ? new Caller(from.getAddress().getHostAddress(), from.getPort(), Principal.ANONYMOUS)
        : new Caller("", 0, Principal.ANONYMOUS);
  }

  /** The same client, once it has signed in. */
  public Caller as(Principal user) {
    return new Caller(host, port, user, clientId);
  }

  /** The same client, whose id is the first word of its User-Agent. */
  public Caller withAgent(@Nullable String userAgent) {
    String agent = userAgent == null ? "" : userAgent;
    int space = agent.indexOf(' ');
    return new Caller(host, port, principal, space < 0 ? agent : agent.substring(0, space));
  }
}
