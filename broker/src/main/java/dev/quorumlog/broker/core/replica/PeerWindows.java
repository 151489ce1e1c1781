package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.raft.Progress;
import dev.quorumlog.raft.SendWindow;
import dev.quorumlog.raft.SendWindow.Traffic;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Flow control toward each peer, shared by all groups: a sixteenth of the heap may be unanswered, a
 * quarter of that for entries read from disk. A follower answers only from its disk, so this bounds
 * its queue too. Filling learners is also held to {@code replica.move.max.bytes.per.second}.
 */
public final class PeerWindows {
  private static final int WAKE_AT_ONCE = 32;
  private static final int RECHECK_MILLIS = 20;
  private static final int RATE_MILLIS = 2000;

  private static final class Window {
    final Set<Replica> waiting = new LinkedHashSet<>();
    long bytes;
    long diskBytes;
    long countedFrom;
    long countedBytes;
    long bytesPerSecond;
  }

  private final Services services;
  private final long limitBytes;
  private final Map<Integer, Window> byBroker = new TreeMap<>();
  private double movesFreeAt;
  private boolean recheckSet;

  PeerWindows(Services services) {
    this.services = services;
    limitBytes = services.env().heapBytes() / 16;
  }

  /** How fast this node has lately been filling a peer from disk; 0 if it has not. */
  public long refillBytesPerSecond(int broker) {
    Window window = window(broker);
    return services.nowMillis() - window.countedFrom > 2 * RATE_MILLIS ? 0 : window.bytesPerSecond;
  }

  SendWindow viewFor(Replica replica) {
    return new SendWindow() {
      @Override
      public boolean admits(int broker, Traffic traffic) {
        Window window = window(broker);
        if (hasRoom(window, traffic)) {
          return true;
        }
        window.waiting.add(replica);
        recheckLater();
        return false;
      }

      @Override
      public boolean isOutOfSpace(Progress follower) {
        return DiskSpace.isOutOfSpace(replica, follower);
      }

      @Override
      public void take(int broker, Traffic traffic, long bytes) {
        Window window = window(broker);
        window.bytes += bytes;
        window.diskBytes += traffic == Traffic.LIVE ? 0 : bytes;
      }

      @Override
      public void sent(int broker, Traffic traffic, long bytes) {
        if (traffic != Traffic.LIVE) {
          count(window(broker), traffic, bytes);
        }
      }

      @Override
      public void release(int broker, Traffic traffic, long bytes) {
        take(broker, traffic, -bytes);
        wake(window(broker), WAKE_AT_ONCE);
      }
    };
  }

  private boolean hasRoom(Window window, Traffic traffic) {
    if (traffic == Traffic.LIVE) {
      return window.bytes - window.diskBytes < limitBytes * 3 / 4;
    }
    if (window.diskBytes >= limitBytes / 4) {
      return false;
    }
    return traffic == Traffic.CATCH_UP || services.nowMillis() >= movesFreeAt;
  }

  private void count(Window window, Traffic traffic, long bytes) {
    long now = services.nowMillis();
    if (traffic == Traffic.MOVE) {
      double millis = 1000.0 * bytes / services.metadata().settings().moveBytesPerSecond();
      movesFreeAt = Math.max(movesFreeAt, now - RECHECK_MILLIS) + millis;
    }
    long elapsed = now - window.countedFrom;
    if (elapsed > 2 * RATE_MILLIS) {
      window.countedFrom = now;
      window.countedBytes = 0;
    } else if (elapsed >= RATE_MILLIS / 4) {
      window.bytesPerSecond = window.countedBytes * 1000 / elapsed;
      window.countedFrom = now;
      window.countedBytes = 0;
    }
    window.countedBytes += bytes;
  }

  private void recheckLater() {
    if (recheckSet) {
      return;
    }
    recheckSet = true;
    services
        .timers()
        .after(
            RECHECK_MILLIS,
            () -> {
              recheckSet = false;
              for (Window window : byBroker.values()) {
                wake(window, 8 * WAKE_AT_ONCE);
                if (!window.waiting.isEmpty()) {
                  recheckLater();
                }
              }
            });
  }

  private static void wake(Window window, int most) {
    if (window.waiting.isEmpty()) {
      return;
    }
    Iterator<Replica> waiting = window.waiting.iterator();
    for (int woken = 0; woken < most && waiting.hasNext(); woken++) {
      waiting.next().needFlush();
      waiting.remove();
    }
  }

  private Window window(int broker) {
    return byBroker.computeIfAbsent(broker, unused -> new Window());
  }
}
