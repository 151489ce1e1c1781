package dev.quorumlog.store.wal;

import static dev.quorumlog.store.journal.Stamp.NO_WRITE;

import dev.quorumlog.store.index.Mutation;
import dev.quorumlog.store.journal.JournalContents;
import dev.quorumlog.store.journal.Stamp;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.Path;
import org.rocksdb.RocksDBException;

/**
 * What a WAL file holds: an unbroken run of whole writes, then a tail of anything.
 *
 * @param firstWrite the first of the run, or {@link Stamp#NO_WRITE} if it is empty
 * @param lastWrite the last of the run, or {@link Stamp#NO_WRITE}
 * @param highestBegun the highest write whose stamp is anywhere in the file
 */
public record WalFile(Path path, Stamp stamp, long firstWrite, long lastWrite, long highestBegun)
    implements JournalContents {
  /** A block that the disk cannot read ends the run. */
  public static WalFile read(Path path, Stamp stamp) throws IOException {
    long first = NO_WRITE;
    long last = NO_WRITE;
    try (WalReader reader = new WalReader(path, stamp)) {
      while (reader.beginWrite() && reader.skipWrite()) {
        last = reader.write();
        first = first == NO_WRITE ? last : first;
      }
      long highest = Math.max(Math.max(last, reader.write()), reader.highestStampInRest());
      return new WalFile(path, stamp, first, last, highest);
    }
  }

  @Override
  public long reach(long held) {
    return firstWrite <= held + 1 ? Math.max(held, lastWrite) : held;
  }

  /** A write is in the run only if all of it has passed its checksum. */
  @Override
  public boolean isTorn(long write) {
    return false;
  }

  @Override
  public void replay(long afterWrite, long throughWrite, Replay replay)
      throws IOException, RocksDBException {
    if (lastWrite <= afterWrite) {
      return;
    }
    try (WalReader reader = new WalReader(path, stamp)) {
      DataInputStream in = new DataInputStream(reader);
      for (long write = firstWrite; write <= Math.min(lastWrite, throughWrite); write++) {
        if (!reader.beginWrite() || (write <= afterWrite && !reader.skipWrite())) {
          throw new IOException(path + " has changed at write " + write + " since it was checked");
        }
        if (write > afterWrite) {
          for (int kind = in.read(); kind >= 0; kind = in.read()) {
            replay.add(Mutation.read(kind, in));
          }
          replay.endWrite();
        }
      }
    }
  }
}
