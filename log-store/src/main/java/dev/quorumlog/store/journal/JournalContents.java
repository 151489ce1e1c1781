package dev.quorumlog.store.journal;

import dev.quorumlog.store.index.Mutation;
import java.io.IOException;
import org.rocksdb.RocksDBException;

/** What a start finds in a journal. */
public interface JournalContents {
  /** Takes the content of writes. */
  interface Replay {
    void add(Mutation mutation) throws RocksDBException;

    /** All mutations of a write have been given. */
    void endWrite() throws RocksDBException;
  }

  /** The highest write that has left a trace here. */
  long highestBegun();

  /** The last of the readable writes that follow {@code held} without a gap, or else that. */
  long reach(long held);

  /** Whether a readable write has more faults than one bad byte would explain. */
  boolean isTorn(long write) throws IOException;

  /** Gives readable writes. A damaged payload is left out, so that its entry reads as damaged. */
  void replay(long afterWrite, long throughWrite, Replay replay)
      throws IOException, RocksDBException;
}
