package dev.quorumlog.store.collection;

import dev.quorumlog.store.index.Cut;
import dev.quorumlog.store.index.Index;
import dev.quorumlog.store.index.Sweep;
import dev.quorumlog.store.write.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.rocksdb.RocksDBException;

/** Deletes the keys that lie under cuts, a bounded number at a time. */
public final class Sweeper {
  /** Bounds how long a sweep keeps the writer waiting. */
  private static final int KEYS_IN_SWEEP = 8192;

  /** Bounds how long a huge deletion puts off the collection of what it has freed so far. */
  private static final int SWEEPS_IN_ROUND = 64;

  private Sweeper() {}

  public static void sweep(Index index, Writer writer, BooleanSupplier stopping)
      throws RocksDBException {
    Map<Long, Cut> cuts = index.garbage().cuts();
    for (int done = 0;
        done < SWEEPS_IN_ROUND && !cuts.isEmpty() && !stopping.getAsBoolean();
        done++) {
      List<Sweep> sweeps = new ArrayList<>();
      int room = KEYS_IN_SWEEP;
      for (Map.Entry<Long, Cut> cut : cuts.entrySet()) {
        if (room <= 0) {
          break;
        }
        Sweep sweep = Sweep.find(index.database(), cut.getKey(), cut.getValue(), room);
        sweeps.add(sweep);
        room -= sweep.keyCount();
      }
      writer.write(
          draft -> {
            for (Sweep sweep : sweeps) {
              draft.apply(sweep);
            }
          });
    }
  }
}
