package dev.quorumlog.broker.transport.descriptors;

import com.google.common.util.concurrent.RateLimiter;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ServerChannel;
import java.net.SocketAddress;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds the peer listener to its share of the descriptors. A new connection may be a node that has
 * restarted, so at the limit it takes the place of the oldest one that has opened no node's stream.
 */
public final class PeerConnections {
  private static final Logger log = LoggerFactory.getLogger(PeerConnections.class);

  private final DescriptorBudget budget;
  private final Map<SocketAddress, Channel> strangers = new LinkedHashMap<>();
  private final Set<Channel> nodes = new HashSet<>();
  private final RateLimiter warnings = RateLimiter.create(0.1);
  private long refused;

  public PeerConnections(DescriptorBudget budget) {
    this.budget = budget;
  }

  /** Makes the listening socket. */
  public ChannelFactory<ServerChannel> listener(Class<? extends ServerChannel> type) {
    return Listeners.admitting(type, this::admit);
  }

  /** The connection from this address has shown itself to be a node's, and keeps its place. */
  public synchronized void recognize(@Nullable SocketAddress from) {
    Channel connection = strangers.remove(from);
    if (connection != null) {
      nodes.add(connection);
    }
  }

  public synchronized int open() {
    return strangers.size() + nodes.size();
  }

  /** How many were closed for want of room. */
  public synchronized long refused() {
    return refused;
  }

  private synchronized boolean admit(Channel connection) {
    // The other half is for the links that this node dials.
    int limit = budget.peers() / 2;
    if (open() >= limit) {
      Channel loser = strangers.values().stream().findFirst().orElse(connection);
      refused++;
      if (warnings.tryAcquire()) {
        log.warn(
            "Closed a PEER connection from {} ({} so far): the limit of {} open files leaves {} for"
                + " that listener, which is for the cluster's nodes alone.",
            loser.remoteAddress(),
            refused,
            budget.limit(),
            limit);
      }
      if (loser == connection) {
        return false;
      }
      strangers.values().remove(loser);
      // Past the pipeline, where gRPC would hold the descriptor through a graceful goodbye.
      loser.eventLoop().execute(() -> loser.unsafe().close(loser.voidPromise()));
    }
    SocketAddress from = connection.remoteAddress();
    // One address can reach a wildcard listener twice, and the second must not hide the first.
    if (strangers.putIfAbsent(from, connection) != null) {
      return false;
    }
    connection.closeFuture().addListener(closed -> release(from, connection));
    return true;
  }

  private synchronized void release(SocketAddress from, Channel connection) {
    strangers.remove(from, connection);
    nodes.remove(connection);
  }
}
