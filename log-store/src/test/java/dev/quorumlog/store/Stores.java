package dev.quorumlog.store;

import static org.awaitility.Awaitility.await;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.awaitility.core.ThrowingRunnable;

/** Opens stores with small segments. */
final class Stores {
  static final Duration NEVER = Duration.ofDays(1);
  static final Duration BRISKLY = Duration.ofMillis(10);

  private Stores() {}

  /** Of format 3, as every node of a cluster with no older release has it. */
  static RocksLogStore open(Path directory, Duration housekeeping) {
    RocksLogStore store = openAsItIs(directory, housekeeping);
    store.raiseFormat();
    return store;
  }

  static RocksLogStore openAsItIs(Path directory, Duration housekeeping) {
    return RocksLogStore.open(directory, 1, Samples.SMALL, housekeeping);
  }

  /** Runs a whole pass of the scrubber, and returns the indexes of a slot's damaged entries. */
  static List<Long> scrub(StoreReader store, long slot) {
    for (FileScrub step = store.scrubFileAfter(""); step != null; ) {
      step = store.scrubFileAfter(step.name());
    }
    List<Long> damaged = new ArrayList<>();
    for (OptionalLong next = OptionalLong.of(0); next.isPresent(); ) {
      LogScrub step = store.scrub(slot, next.getAsLong(), 50_000);
      step.damaged().forEach(entry -> damaged.add(entry.head().index()));
      next = step.nextIndex();
    }
    return damaged;
  }

  /** Every entry that can be read, going on after each that cannot. */
  static List<Entry> readable(StoreReader store, long slot) {
    List<Entry> intact = new ArrayList<>();
    for (long next = 0; ; ) {
      Entries read = store.entries(slot, next, Long.MAX_VALUE, Integer.MAX_VALUE);
      intact.addAll(read.intact());
      if (read.damaged() == null) {
        return intact;
      }
      next = read.damaged().head().index() + 1;
    }
  }

  static void eventually(ThrowingRunnable check) {
    await().pollInterval(Duration.ofMillis(20)).atMost(Duration.ofSeconds(60)).untilAsserted(check);
  }
}
