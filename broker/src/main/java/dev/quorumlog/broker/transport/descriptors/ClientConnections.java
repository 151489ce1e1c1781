package dev.quorumlog.broker.transport.descriptors;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Multiset;
import com.google.common.util.concurrent.RateLimiter;
import dev.quorumlog.broker.contract.settings.ConnectionLimits;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.ListenerSettings;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.service.quota.Bucket;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ServerChannel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds each listener for clients to {@code max.connections}, each address to its own limits, and
 * all of them together to a rate and to the clients' share of the descriptors.
 */
public final class ClientConnections {
  private static final Logger log = LoggerFactory.getLogger(ClientConnections.class);

  /** Each listener's own, so that a crowd on one leaves the operator a way in by the others. */
  private static final int KEPT_FOR_EACH = 16;

  private final SecuritySettings settings;
  private final ImmutableList<ListenerName> listeners;
  private final ConnectionLimits limits;
  private final DescriptorBudget budget;
  private final Map<InetAddress, Integer> exceptions = new HashMap<>();
  private final Multiset<ListenerName> open = HashMultiset.create();
  private final Multiset<InetAddress> openFrom = HashMultiset.create();
  private final Map<ListenerName, Long> refused = new HashMap<>();
  private final Bucket accepted = new Bucket();
  private final RateLimiter warnings = RateLimiter.create(0.1);
  private volatile Predicate<InetAddress> withinQuota = address -> true;

  public ClientConnections(NodeSettings node, DescriptorBudget budget) {
    this.budget = budget;
    settings = node.security();
    limits = node.connectionLimits();
    listeners =
        node.listeners().keySet().stream()
            .filter(name -> !name.equals(ListenerName.PEER))
            .collect(ImmutableList.toImmutableList());
    limits.perHost().forEach(this::makeException);
  }

  /** {@code mayConnect} counts a new connection against its address's quota. */
  public void limitRates(Predicate<InetAddress> mayConnect) {
    withinQuota = mayConnect;
  }

  public List<ListenerName> listeners() {
    return listeners;
  }

  /** Makes the listening socket of one listener. */
  public ChannelFactory<ServerChannel> listener(
      ListenerName name, Class<? extends ServerChannel> type) {
    ListenerSettings listener = settings.listener(name);
    Bucket acceptedHere = new Bucket();
    return Listeners.admitting(
        type,
        connection -> {
          boolean admitted = admit(listener, connection);
          // One that is turned away must not use up the turn of those that are not.
          if (admitted) {
            long now = System.nanoTime();
            pause(
                connection.parent(),
                Math.max(
                    accepted.take(1, limits.perSecond(), now),
                    acceptedHere.take(1, listener.connectionsPerSecond(), now)));
          }
          return admitted;
        });
  }

  /** The most that all listeners together hold. */
  public int limit() {
    return (int)
        Math.min(
            budget.clients(),
            listeners.stream().mapToLong(name -> settings.listener(name).maxConnections()).sum());
  }

  public synchronized int open(ListenerName listener) {
    return open.count(listener);
  }

  public synchronized long refused(ListenerName listener) {
    return refused.getOrDefault(listener, 0L);
  }

  /** Further connections wait in the kernel's backlog meanwhile. */
  @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for it.
  private static void pause(Channel socket, int millis) {
    if (millis > 0) {
      socket.config().setAutoRead(false);
      socket
          .eventLoop()
          .schedule(
              () -> socket.isOpen() ? socket.config().setAutoRead(true) : null,
              millis,
              TimeUnit.MILLISECONDS);
    }
  }

  private synchronized boolean admit(ListenerSettings listener, Channel connection) {
    if (!(connection.remoteAddress() instanceof InetSocketAddress remote)) {
      return false;
    }
    ListenerName name = listener.name();
    InetAddress from = remote.getAddress();
    String objection = objection(listener, from);
    if (objection == null) {
      open.add(name);
      openFrom.add(from);
      connection.closeFuture().addListener(closed -> release(name, from));
      return true;
    }
    refused.merge(name, 1L, Long::sum);
    if (warnings.tryAcquire()) {
      log.warn(
          "Refused a {} connection from {} ({} so far): {}",
          name,
          remote,
          refused(name),
          objection);
    }
    return false;
  }

  private @Nullable String objection(ListenerSettings listener, InetAddress from) {
    int openHere = open.count(listener.name());
    int perAddress = exceptions.getOrDefault(from, limits.perAddress());
    if (openHere >= listener.maxConnections()) {
      return "max.connections (%s) are open.".formatted(listener.maxConnections());
    }
    if (openFrom.count(from) >= perAddress) {
      return "max.connections.per.ip (%s) are open from there.".formatted(perAddress);
    }
    if (openHere >= KEPT_FOR_EACH && taken() >= budget.clients()) {
      return "the limit of %s open files leaves %s for clients. Raise it with ulimit -n."
          .formatted(budget.limit(), budget.clients());
    }
    return withinQuota.test(from) ? null : "it is past its quota's connection_creation_rate.";
  }

  private void makeException(String host, int limit) {
    try {
      for (InetAddress address : InetAddress.getAllByName(host)) {
        exceptions.put(address, limit);
      }
    } catch (UnknownHostException e) {
      log.warn("max.connections.per.ip.overrides names {}, which is unknown.", host);
    }
  }

  private int taken() {
    return listeners.stream()
        .mapToInt(listener -> Math.max(open.count(listener), KEPT_FOR_EACH))
        .sum();
  }

  private synchronized void release(ListenerName listener, InetAddress from) {
    open.remove(listener);
    openFrom.remove(from);
  }
}
