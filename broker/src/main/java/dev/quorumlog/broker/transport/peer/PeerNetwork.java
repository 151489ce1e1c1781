package dev.quorumlog.broker.transport.peer;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.contract.env.Network;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.internal.Heartbeat;
import io.grpc.ManagedChannel;
import io.netty.channel.EventLoop;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's outgoing links. They live on one event loop; when that is the node's own, a message goes
 * from the node to its socket without changing threads.
 */
public final class PeerNetwork implements Network, AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(PeerNetwork.class);

  private static final int DRAIN_MILLIS = 200;

  private final LocalPeer self;
  private final Sockets sockets;
  private final EventLoop loop;
  private final PeerEvents events;
  private final Link.Limits limits;
  private final Map<Integer, Link> links = new HashMap<>();
  private final Future<?> ticker;

  /**
   * Makes a network with no links.
   *
   * @param queueBytes how much may wait for each node
   * @param silenceMillis how long a connection may fail to answer before it is replaced
   */
  public PeerNetwork(
      LocalPeer self, Sockets sockets, PeerEvents events, long queueBytes, int silenceMillis) {
    this.self = self;
    this.sockets = sockets;
    this.events = events;
    loop = sockets.loops().next();
    limits = new Link.Limits(queueBytes, Math.max(1, silenceMillis / Link.TICK_MILLIS));
    ticker =
        loop.scheduleWithFixedDelay(
            () -> links.values().forEach(Link::tick),
            Link.TICK_MILLIS,
            Link.TICK_MILLIS,
            TimeUnit.MILLISECONDS);
  }

  @Override
  public void connect(int node, String address) {
    HostAndPort parsed = HostAndPort.fromString(address);
    sockets.tls().nodeHosts().put(node, parsed);
    onLoop(
        () -> connect(node, new Outlet.Route(sockets, loop, parsed, () -> self.openingTo(node))));
  }

  private void connect(int node, Outlet.Route route) {
    Link old = links.get(node);
    if (ticker.isCancelled() || (old != null && old.leadsTo(route))) {
      return;
    }
    Link link = new Link(node, route, limits, events);
    if (old != null) {
      old.close();
      link.assumeLoss();
    }
    links.put(node, link);
    try {
      link.open();
    } catch (IllegalArgumentException e) {
      log.error("Node {} advertises {}, which is not an address", node, route.address());
      links.remove(node);
    }
  }

  @Override
  public void disconnect(int node) {
    sockets.tls().nodeHosts().remove(node);
    withLink(node, link -> links.remove(node).close());
  }

  @Override
  public void heartbeat(int node, Heartbeat heartbeat) {
    withLink(node, link -> link.heartbeat(heartbeat));
  }

  @Override
  public void send(int node, List<PeerMessage> messages) {
    List<PeerMessage> stable = loop.inEventLoop() ? messages : List.copyOf(messages);
    withLink(node, link -> link.send(stable));
  }

  /** The node has just been heard from, so its links need not wait for their next retry. */
  public void retryNow(int node) {
    withLink(node, Link::open);
  }

  /** Ends every link, after what has been written to it. */
  @Override
  public void close() {
    ticker.cancel(false);
    List<ManagedChannel> closing = new CopyOnWriteArrayList<>();
    loop.submit(
            () -> {
              links.values().forEach(link -> closing.addAll(link.close()));
              links.clear();
            })
        .awaitUninterruptibly(1, TimeUnit.SECONDS);
    long endNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(DRAIN_MILLIS);
    try {
      for (ManagedChannel channel : closing) {
        channel.awaitTermination(endNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    closing.forEach(ManagedChannel::shutdownNow);
  }

  private void withLink(int node, Consumer<Link> action) {
    onLoop(
        () -> {
          Link link = links.get(node);
          if (link != null) {
            action.accept(link);
          }
        });
  }

  private void onLoop(Runnable task) {
    if (loop.inEventLoop()) {
      task.run();
    } else {
      loop.execute(task);
    }
  }
}
