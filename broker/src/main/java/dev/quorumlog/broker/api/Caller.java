package dev.quorumlog.broker.api;

import dev.quorumlog.broker.security.Principal;

/**
 * Who makes a call.
 *
 * @param host the client's address, for descriptions and logs
 */
public record Caller(String host, Principal principal) {
  /** The node, asking for its own pages. Whoever sees the answers must have been checked. */
  public static final Caller NODE = new Caller("monitoring", Principal.NODE);

  /** A client that has not signed in. */
  public Caller(String host) {
    this(host, Principal.ANONYMOUS);
  }

  /** The same client, once it has signed in. */
  public Caller as(Principal user) {
    return new Caller(host, user);
  }
}
