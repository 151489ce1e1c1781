package dev.quorumlog.broker.service.api;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Bounds the bytes of messages that are on their way in or out, for a listener that refuses instead
 * of waiting. Room is taken from the clients that have stalled longest before anybody is refused.
 * Thread-safe.
 */
public final class TransferMemory {
  private static final long STALL_NANOS = TimeUnit.MILLISECONDS.toNanos(MemoryBudget.STALL_MILLIS);

  private final long limitBytes;
  private final LongSupplier nanoClock;

  /** The one whose last progress is oldest comes first. */
  private final Set<Share> awaitingClients = new LinkedHashSet<>();

  private long usedBytes;

  public TransferMemory(long limitBytes, LongSupplier nanoClock) {
    this.limitBytes = limitBytes;
    this.nanoClock = nanoClock;
  }

  /** {@code evict} must only start to drop the transfer: it runs on any thread, under a lock. */
  public Share newShare(Runnable evict) {
    return new Share(evict);
  }

  public synchronized long usedBytes() {
    return usedBytes;
  }

  /** What one connection or call holds. */
  public final class Share {
    private final Runnable evict;
    private long heldBytes;
    private long movedBytes;
    private long progressNanos;

    private Share(Runnable evict) {
      this.evict = evict;
    }

    /** Takes bytes that have arrived, unless there is no room. A lone transfer always has room. */
    public boolean tryReceive(long bytes) {
      synchronized (TransferMemory.this) {
        moved(bytes);
        if (!makeRoom(bytes)) {
          return false;
        }
        awaitClient(heldBytes + bytes);
        return true;
      }
    }

    /** Says whether that many more bytes would fit, once stalled transfers are evicted. */
    public boolean makeRoom(long bytes) {
      synchronized (TransferMemory.this) {
        while (usedBytes > heldBytes && usedBytes + bytes > limitBytes) {
          Share oldest =
              awaitingClients.stream()
                  .filter(other -> !other.equals(this))
                  .findFirst()
                  .orElse(null);
          if (oldest == null || nanoClock.getAsLong() - oldest.progressNanos < STALL_NANOS) {
            return false;
          }
          oldest.release();
          oldest.evict.run();
        }
        return true;
      }
    }

    /** Holds this much, which already exists, until the client has sent or read the rest. */
    public void awaitClient(long bytes) {
      synchronized (TransferMemory.this) {
        usedBytes += bytes - heldBytes;
        heldBytes = bytes;
        if (bytes > 0 && awaitingClients.add(this)) {
          progressNanos = nanoClock.getAsLong();
          movedBytes = 0;
        }
      }
    }

    /** The client has sent or read some bytes. */
    public void moved(long bytes) {
      synchronized (TransferMemory.this) {
        movedBytes += bytes;
        if (movedBytes >= MemoryBudget.PROGRESS_BYTES && awaitingClients.remove(this)) {
          awaitClient(heldBytes);
        }
      }
    }

    /** The client has done its part, so what is held cannot be evicted. */
    public void awaitBroker() {
      synchronized (TransferMemory.this) {
        awaitingClients.remove(this);
      }
    }

    public void release() {
      synchronized (TransferMemory.this) {
        awaitBroker();
        awaitClient(0);
      }
    }
  }
}
