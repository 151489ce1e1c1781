package dev.quorumlog.broker.core.scrub;

import dev.quorumlog.broker.contract.env.Disk;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.LogScrub;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Checks the entries that a node held when the pass began, so that a log which grows faster than it
 * is read cannot hold the pass up. It goes round once from a random byte: a node that restarts more
 * often than a pass takes still has all of its data read, in time.
 */
final class LogWalk implements Walk {
  private static final Logger LOG = LoggerFactory.getLogger(LogWalk.class);

  /** What looking into a log costs, however empty it is. It also limits the logs of one step. */
  static final int MIN_COST_BYTES = 4096;

  /** A stretch of a log that is still to be read. Reader threads use only its numbers. */
  private record Range(
      ScrubbedLog log, long slot, long firstIndex, long lastIndex, long sizeBytes) {
    static Range whole(ScrubbedLog log) {
      ScrubbedLog.Extent now = log.extent();
      return new Range(log, now.slot(), 0, now.lastIndex(), now.sizeBytes());
    }

    Range part(long first, long last, long bytes) {
      return new Range(log, slot, first, last, Math.max(0, bytes));
    }
  }

  private final Disk disk;
  private final Deque<Range> left = new ArrayDeque<>();
  private final Set<Long> replacementSlots = new TreeSet<>();
  private final Set<Long> unreadableSlots = new TreeSet<>();

  /** How far into the first range the pass starts, from 0 to 1; 0 once it has. */
  private double startFraction;

  private long checkedBytes;
  private long remainingBytes;
  private int failures;

  LogWalk(Disk disk, List<ScrubbedLog> logs, RandomGenerator random) {
    this.disk = disk;
    logs.forEach(log -> addLast(Range.whole(log)));
    if (remainingBytes > 0) {
      long start = random.nextLong(remainingBytes);
      while (start >= left.getFirst().sizeBytes()) {
        start -= left.getFirst().sizeBytes();
        addLast(removeFirst());
      }
      startFraction = (double) start / left.getFirst().sizeBytes();
    }
  }

  @Override
  public void step(int maxBytes, Consumer<Step> then) {
    if (startFraction > 0) {
      findStart(then);
      return;
    }
    List<Range> ranges = left.stream().limit(Math.max(1, maxBytes / MIN_COST_BYTES)).toList();
    disk.read(store -> read(store, ranges, maxBytes), results -> then.accept(took(results)));
  }

  /** Only the store knows where the entries of a compacted log begin. */
  private void findStart(Consumer<Step> then) {
    Range range = left.getFirst();
    double fraction = startFraction;
    startFraction = 0;
    disk.read(
        store -> Checked.of(() -> indexAt(store, range, fraction)),
        checked -> {
          if (checked instanceof Checked.Read<Long> start && start.result() > 0) {
            long skipped = (long) (range.sizeBytes() * fraction);
            removeFirst();
            addFirst(range.part(start.result(), range.lastIndex(), range.sizeBytes() - skipped));
            addLast(range.part(0, start.result() - 1, skipped));
          }
          then.accept(new Step(MIN_COST_BYTES, false));
        });
  }

  private static long indexAt(StoreReader store, Range range, double fraction) {
    List<Entry> first = store.heads(range.slot(), 0, range.lastIndex(), 1);
    Entry last = store.lastHead(range.slot());
    if (first.isEmpty() || last == null) {
      return 0;
    }
    long firstIndex = first.get(0).index();
    long skipped = (long) ((last.index() + 1 - firstIndex) * fraction);
    return skipped == 0 ? 0 : firstIndex + skipped;
  }

  /** Reads ranges in order, up to the first that it cannot finish. */
  private static List<Checked<LogScrub>> read(StoreReader store, List<Range> ranges, int maxBytes) {
    List<Checked<LogScrub>> results = new ArrayList<>();
    long budget = maxBytes;
    for (Range range : ranges) {
      int allowed = (int) budget;
      Checked<LogScrub> checked =
          Checked.of(() -> store.scrub(range.slot(), range.firstIndex(), allowed));
      results.add(checked);
      if (!(checked instanceof Checked.Read<LogScrub> read) || !finishes(range, read.result())) {
        break;
      }
      budget -= cost(read.result());
      if (budget <= 0) {
        break;
      }
    }
    return results;
  }

  private Step took(List<Checked<LogScrub>> results) {
    long costBytes = 0;
    for (Checked<LogScrub> checked : results) {
      Range range = removeFirst();
      if (checked instanceof Checked.Read<LogScrub> read) {
        costBytes += cost(read.result());
        checkedBytes += read.result().bytes();
      }
      if (!range.log().exists() || range.log().extent().slot() != range.slot()) {
        // What was read is of no log any more. A snapshot may have taken its place.
        failures = 0;
        if (range.log().exists() && replacementSlots.add(range.log().extent().slot())) {
          addLast(Range.whole(range.log()));
        }
      } else if (checked instanceof Checked.Read<LogScrub> read) {
        advance(range, read.result());
      } else if (checked instanceof Checked.Failed<LogScrub> failed) {
        retry(range, failed.cause());
        return new Step(costBytes, true);
      }
    }
    return new Step(costBytes, false);
  }

  private void advance(Range range, LogScrub scrub) {
    failures = 0;
    scrub.damaged().forEach(range.log()::report);
    if (!finishes(range, scrub)) {
      long next = scrub.nextIndex().orElseThrow();
      addFirst(range.part(next, range.lastIndex(), range.sizeBytes() - scrub.bytes()));
    }
  }

  private void retry(Range range, String cause) {
    if (++failures < Checked.MAX_TRIES) {
      addFirst(range);
      return;
    }
    failures = 0;
    unreadableSlots.add(range.slot());
    LOG.error(
        "The scrubber cannot read {} from entry {} on: {}", range.log(), range.firstIndex(), cause);
  }

  private static boolean finishes(Range range, LogScrub scrub) {
    return scrub.nextIndex().isEmpty() || scrub.nextIndex().getAsLong() > range.lastIndex();
  }

  private static long cost(LogScrub scrub) {
    return Math.max(MIN_COST_BYTES, scrub.bytes());
  }

  private Range removeFirst() {
    remainingBytes -= left.getFirst().sizeBytes();
    return left.removeFirst();
  }

  private void addFirst(Range range) {
    remainingBytes += range.sizeBytes();
    left.addFirst(range);
  }

  private void addLast(Range range) {
    remainingBytes += range.sizeBytes();
    left.addLast(range);
  }

  @Override
  public boolean isDone() {
    return left.isEmpty();
  }

  @Override
  public Progress progress() {
    return new Progress(checkedBytes, remainingBytes, unreadableSlots.size());
  }
}
