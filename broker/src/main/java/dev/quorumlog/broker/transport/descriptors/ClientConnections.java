package dev.quorumlog.broker.transport.descriptors;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Multiset;
import com.google.common.util.concurrent.RateLimiter;
import dev.quorumlog.broker.contract.settings.ListenerName;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ServerChannel;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds each listener for clients to {@code max.connections}, and all of them together to the
 * clients' share of the descriptors.
 */
public final class ClientConnections {
  public static final List<ListenerName> LISTENERS =
      List.of(ListenerName.KAFKA, ListenerName.GRPC, ListenerName.HTTP);

  private static final Logger log = LoggerFactory.getLogger(ClientConnections.class);

  /** Each listener's own, so that a crowd on one leaves the operator a way in by the others. */
  private static final int KEPT_FOR_EACH = 16;

  private final int maxEach;
  private final DescriptorBudget budget;
  private final Multiset<ListenerName> open = EnumMultiset.create(ListenerName.class);
  private final long[] refused = new long[ListenerName.values().length];
  private final RateLimiter warnings = RateLimiter.create(0.1);

  public ClientConnections(int maxEach, DescriptorBudget budget) {
    this.maxEach = maxEach;
    this.budget = budget;
  }

  /** Makes the listening socket of one listener. */
  public ChannelFactory<ServerChannel> listener(
      ListenerName listener, Class<? extends ServerChannel> type) {
    return Listeners.admitting(type, connection -> admit(listener, connection));
  }

  /** The most that all listeners together hold. */
  public int limit() {
    return (int) Math.min(budget.clients(), (long) maxEach * LISTENERS.size());
  }

  public synchronized int open(ListenerName listener) {
    return open.count(listener);
  }

  public synchronized long refused(ListenerName listener) {
    return refused[listener.ordinal()];
  }

  private synchronized boolean admit(ListenerName listener, Channel connection) {
    boolean atSetting = open.count(listener) >= maxEach;
    if (!atSetting && (open.count(listener) < KEPT_FOR_EACH || taken() < budget.clients())) {
      open.add(listener);
      connection.closeFuture().addListener(closed -> release(listener));
      return true;
    }
    refused[listener.ordinal()]++;
    if (warnings.tryAcquire()) {
      log.warn(
          "Refused a {} connection from {} ({} so far): {}",
          listener,
          connection.remoteAddress(),
          refused(listener),
          atSetting
              ? "max.connections (%s) are open.".formatted(maxEach)
              : "the limit of %s open files leaves %s for clients. Raise it with ulimit -n."
                  .formatted(budget.limit(), budget.clients()));
    }
    return false;
  }

  private int taken() {
    return LISTENERS.stream()
        .mapToInt(listener -> Math.max(open.count(listener), KEPT_FOR_EACH))
        .sum();
  }

  private synchronized void release(ListenerName listener) {
    open.remove(listener);
  }
}
