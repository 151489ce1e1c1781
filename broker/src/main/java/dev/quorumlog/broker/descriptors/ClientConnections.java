package dev.quorumlog.broker.descriptors;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Multiset;
import com.google.common.util.concurrent.RateLimiter;
import dev.quorumlog.broker.settings.Door;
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
  public static final List<Door> LISTENERS = List.of(Door.KAFKA, Door.GRPC, Door.HTTP);

  private static final Logger log = LoggerFactory.getLogger(ClientConnections.class);

  /** Each listener's own, so that a crowd on one leaves the operator a way in by the others. */
  private static final int KEPT_FOR_EACH = 16;

  private final int maxEach;
  private final DescriptorBudget budget;
  private final Multiset<Door> open = EnumMultiset.create(Door.class);
  private final long[] refused = new long[Door.values().length];
  private final RateLimiter warnings = RateLimiter.create(0.1);

  public ClientConnections(int maxEach, DescriptorBudget budget) {
    this.maxEach = maxEach;
    this.budget = budget;
  }

  /** Makes the listening socket of one listener. */
  public ChannelFactory<ServerChannel> listener(Door door, Class<? extends ServerChannel> type) {
    return Listeners.admitting(type, connection -> admit(door, connection));
  }

  /** The most that all listeners together hold. */
  public int limit() {
    return (int) Math.min(budget.clients(), (long) maxEach * LISTENERS.size());
  }

  public synchronized int open(Door door) {
    return open.count(door);
  }

  public synchronized long refused(Door door) {
    return refused[door.ordinal()];
  }

  private synchronized boolean admit(Door door, Channel connection) {
    boolean atSetting = open.count(door) >= maxEach;
    if (!atSetting && (open.count(door) < KEPT_FOR_EACH || taken() < budget.clients())) {
      open.add(door);
      connection.closeFuture().addListener(closed -> release(door));
      return true;
    }
    refused[door.ordinal()]++;
    if (warnings.tryAcquire()) {
      log.warn(
          "Refused a {} connection from {} ({} so far): {}",
          door,
          connection.remoteAddress(),
          refused(door),
          atSetting
              ? "max.connections (%s) are open.".formatted(maxEach)
              : "the limit of %s open files leaves %s for clients. Raise it with ulimit -n."
                  .formatted(budget.limit(), budget.clients()));
    }
    return false;
  }

  private int taken() {
    return LISTENERS.stream().mapToInt(door -> Math.max(open.count(door), KEPT_FOR_EACH)).sum();
  }

  private synchronized void release(Door door) {
    open.remove(door);
  }
}
