package dev.quorumlog.broker.server;

import dev.quorumlog.broker.contract.env.Clock;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Feeds a node from any thread, in turns on one: each turn runs the inputs that wait and then
 * flushes once. The thread is an event loop that also serves the sockets to other nodes, so a turn
 * is short, and a message from a peer costs no hand-off.
 *
 * @param <N> the node
 */
final class NodeLoop<N> {
  /** How many calls from clients may wait. Their bytes are bounded by the listeners' budget. */
  static final int MAX_CALLS = 50_000;

  private static final long TURN_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  private final ScheduledExecutorService thread;
  private final Clock clock;
  private final Consumer<Throwable> onFailure;
  private final Queue<Consumer<N>> urgent = new ConcurrentLinkedQueue<>();
  private final Queue<Consumer<N>> work = new ConcurrentLinkedQueue<>();
  private final Queue<Consumer<N>> calls = new ConcurrentLinkedQueue<>();
  private final AtomicInteger waitingCalls = new AtomicInteger();

  /** Set until the start, and while a turn is coming or running: inputs then wake nobody. */
  private final AtomicBoolean awake = new AtomicBoolean(true);

  private final Runnable turn = this::turn;
  private volatile boolean halted;
  private @Nullable N node;
  private ToLongFunction<N> flush = unstarted -> Long.MAX_VALUE;
  private @Nullable Future<?> timer;
  private long timerMillis = Long.MAX_VALUE;

  /** Inputs wait until {@link #start}. The first that throws halts the loop. */
  NodeLoop(ScheduledExecutorService thread, Clock clock, Consumer<Throwable> onFailure) {
    this.thread = thread;
    this.clock = clock;
    this.onFailure = onFailure;
  }

  /** Starts the turns; {@code flushNode} ends each one and says when the next is due. */
  void start(N started, ToLongFunction<N> flushNode) {
    thread.execute(
        () -> {
          node = started;
          flush = flushNode;
          turn();
        });
  }

  /** For heartbeats and finished syncs, which are quick and overtake everything else. */
  void urgent(Consumer<N> input) {
    urgent.add(input);
    wake();
  }

  /** For messages and finished reads, whose sources limit how many there can be. */
  void work(Consumer<N> input) {
    work.add(input);
    wake();
  }

  /** For clients' calls. Returns false if too many wait, or the loop has halted. */
  boolean call(Consumer<N> input) {
    if (halted || waitingCalls.get() >= MAX_CALLS) {
      return false;
    }
    waitingCalls.incrementAndGet();
    calls.add(input);
    wake();
    return true;
  }

  /** The node gets no further input. */
  void halt() {
    halted = true;
  }

  boolean isHalted() {
    return halted;
  }

  private void wake() {
    if (!awake.get() && awake.compareAndSet(false, true)) {
      try {
        thread.execute(turn);
      } catch (RejectedExecutionException stopped) {
        halted = true;
      }
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // A turn reports its own failure.
  private void turn() {
    N running = node;
    if (halted || running == null) {
      return;
    }
    try {
      long endNanos = System.nanoTime() + TURN_NANOS;
      boolean more = runSome(running);
      while (more && System.nanoTime() < endNanos) {
        more = runSome(running);
      }
      if (!halted) {
        wakeAt(flush.applyAsLong(running));
      }
    } catch (RuntimeException | Error e) {
      halted = true;
      onFailure.accept(e);
      return;
    }
    awake.set(false);
    boolean waiting = !urgent.isEmpty() || !work.isEmpty() || !calls.isEmpty();
    if (waiting && awake.compareAndSet(false, true)) {
      // Unlike `execute`, this lets the event loop read its sockets first.
      thread.schedule(turn, 0, TimeUnit.NANOSECONDS);
    }
  }

  /** Runs all that is urgent and then one of each other kind, so that neither starves. */
  private boolean runSome(N running) {
    for (Consumer<N> input = urgent.poll(); input != null && !halted; input = urgent.poll()) {
      input.accept(running);
    }
    Consumer<N> message = work.poll();
    if (message != null && !halted) {
      message.accept(running);
    }
    Consumer<N> call = calls.poll();
    if (call != null && !halted) {
      waitingCalls.decrementAndGet();
      call.accept(running);
    }
    return !halted && (message != null || call != null);
  }

  /** A timer that is too early is left alone: a spare turn is cheaper than moving it each time. */
  private void wakeAt(long dueMillis) {
    if (dueMillis >= timerMillis) {
      return;
    }
    if (timer != null) {
      timer.cancel(false);
    }
    timerMillis = dueMillis;
    long delayMillis = Math.max(0, Math.max(0, dueMillis) - clock.nowMillis());
    timer = thread.schedule(this::onTimer, delayMillis, TimeUnit.MILLISECONDS);
  }

  private void onTimer() {
    timer = null;
    timerMillis = Long.MAX_VALUE;
    if (awake.compareAndSet(false, true)) {
      turn();
    }
  }
}
