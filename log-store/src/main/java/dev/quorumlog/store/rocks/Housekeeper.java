package dev.quorumlog.store.rocks;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.store.StoreDamagedException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The store's own thread. It does a round at each interval, and between them settles journals. */
final class Housekeeper implements AutoCloseable {
  /** Does what is due, and returns how many intervals to leave before the next round. */
  interface Work {
    int run(boolean isRound);
  }

  private static final Logger LOG = LoggerFactory.getLogger(Housekeeper.class);

  /** A journal can be used again only once it is settled. */
  private static final int TICKS_IN_INTERVAL = 10;

  private static final int INTERVALS_AFTER_ERROR = 5;

  private final CountDownLatch stop = new CountDownLatch(1);
  private final Thread thread;

  Housekeeper(Duration interval, Work work) {
    thread =
        new Thread(() -> run(interval.dividedBy(TICKS_IN_INTERVAL), work), "store-housekeeper");
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  private void run(Duration tick, Work work) {
    int ticksToRound = TICKS_IN_INTERVAL;
    for (Duration wait = tick; !Uninterruptibles.awaitUninterruptibly(stop, wait); ) {
      wait = tick;
      try {
        boolean isRound = --ticksToRound <= 0;
        int intervals = work.run(isRound);
        ticksToRound = isRound ? intervals * TICKS_IN_INTERVAL : ticksToRound;
      } catch (StoreDamagedException e) {
        LOG.error("{}", e.getMessage());
        return;
      } catch (RuntimeException e) {
        if (stop.getCount() > 0) {
          LOG.warn("Housekeeping failed, and will be tried again", e);
        }
        wait = tick.multipliedBy(INTERVALS_AFTER_ERROR * TICKS_IN_INTERVAL);
        ticksToRound = 0;
      }
    }
  }

  @Override
  public void close() {
    stop.countDown();
    Uninterruptibles.joinUninterruptibly(thread);
  }
}
