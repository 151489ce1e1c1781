package dev.quorumlog.broker.core.share;

import com.google.common.collect.Range;
import com.google.common.collect.RangeMap;
import com.google.common.collect.TreeRangeMap;
import dev.quorumlog.internal.StoredSharePartition;
import dev.quorumlog.v1.GivenUp.Cause;
import dev.quorumlog.v1.OffsetRun;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The records of one partition that have been delivered, and neither accepted nor given up. Only
 * these are remembered, so one slow record holds back no other.
 */
final class Unfinished {
  /**
   * Who holds records, and for how long.
   *
   * @param leaderEpoch of the leader through which the worker must acknowledge; -1 for any
   */
  record Lock(long id, String memberId, int leaderEpoch, long untilMillis) {}

  /**
   * Consecutive records in one state.
   *
   * @param deliveries with the one under way, if there is a lock
   * @param cause set once they only wait to be given up
   */
  record Run(long first, long last, int deliveries, @Nullable Lock lock, Cause cause) {
    Run(long first, long last, int deliveries, @Nullable Lock lock) {
      this(first, last, deliveries, lock, Cause.UNSPECIFIED);
    }

    int size() {
      return (int) (last - first + 1);
    }

    boolean isDoomed() {
      return cause != Cause.UNSPECIFIED;
    }

    boolean isAvailable() {
      return lock == null && !isDoomed();
    }

    boolean isHeld(Predicate<Lock> by) {
      return lock != null && by.test(lock);
    }

    Run within(long from, long through) {
      return new Run(Math.max(first, from), Math.min(last, through), deliveries, lock, cause);
    }

    Run lockedBy(Lock holder) {
      return new Run(first, last, deliveries + (lock == null ? 1 : 0), holder);
    }

    Run released() {
      return new Run(first, last, deliveries, null);
    }

    /** As if the delivery under way had not begun. */
    Run returned() {
      return lock == null ? this : new Run(first, last, deliveries - 1, null);
    }

    Run doomed(Cause why) {
      return new Run(first, last, deliveries, null, why);
    }

    OffsetRun offsets() {
      return OffsetRun.newBuilder()
          .setFirstOffset(first)
          .setLastOffset(last)
          .setDeliveryCount(deliveries)
          .build();
    }
  }

  private record State(int deliveries, @Nullable Lock lock, Cause cause) {}

  private final RangeMap<Long, State> runs = TreeRangeMap.create();

  Unfinished(List<StoredSharePartition.Run> stored) {
    long end = 0;
    for (StoredSharePartition.Run run : stored) {
      long first = end + run.getDistance();
      end = first + run.getLength();
      put(new Run(first, end - 1, run.getDeliveries(), null, run.getCause()));
    }
  }

  /** Locks are left out, so a delivery that a broker's failure cuts short does not count. */
  List<StoredSharePartition.Run> encode() {
    List<StoredSharePartition.Run> stored = new ArrayList<>();
    long end = 0;
    for (Run run : all()) {
      stored.add(
          StoredSharePartition.Run.newBuilder()
              .setDistance(run.first() - end)
              .setLength(run.size())
              .setDeliveries(run.returned().deliveries())
              .setCause(run.cause())
              .build());
      end = run.last() + 1;
    }
    return stored;
  }

  /** A copy, in order, as are the other lists. */
  List<Run> all() {
    return listed(runs, any -> true);
  }

  List<Run> where(Predicate<Run> test) {
    return listed(runs, test);
  }

  /** Cut to those offsets. */
  List<Run> between(long first, long last) {
    return listed(runs.subRangeMap(Range.closedOpen(first, last + 1)), any -> true);
  }

  int count(Predicate<Run> test) {
    return where(test).stream().mapToInt(Run::size).sum();
  }

  void put(Run run) {
    runs.putCoalescing(
        Range.closedOpen(run.first(), run.last() + 1),
        new State(run.deliveries(), run.lock(), run.cause()));
  }

  void remove(Run run) {
    runs.remove(Range.closedOpen(run.first(), run.last() + 1));
  }

  void removeFrom(long offset) {
    runs.remove(Range.atLeast(offset));
  }

  private static List<Run> listed(RangeMap<Long, State> runs, Predicate<Run> test) {
    List<Run> found = new ArrayList<>();
    runs.asMapOfRanges()
        .forEach(
            (range, state) -> {
              long last = range.upperEndpoint() - 1;
              var run =
                  new Run(
                      range.lowerEndpoint(), last, state.deliveries(), state.lock(), state.cause());
              if (test.test(run)) {
                found.add(run);
              }
            });
    return found;
  }
}
