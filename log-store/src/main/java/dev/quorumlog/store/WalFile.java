package dev.quorumlog.store;

import static dev.quorumlog.store.Stamp.NO_WRITE;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.rocksdb.RocksDBException;

/**
 * What a WAL file holds: an unbroken run of whole writes, then a tail of anything.
 *
 * @param firstWrite the first of the run, or {@link Stamp#NO_WRITE} if it is empty
 * @param lastWrite the last of the run, or {@link Stamp#NO_WRITE}
 * @param highestBegun the highest write whose stamp is anywhere in the file
 */
record WalFile(Path path, Stamp stamp, long firstWrite, long lastWrite, long highestBegun) {
  /** Takes the content of writes. */
  interface Replay {
    void add(Mutation mutation) throws RocksDBException;

    /** All mutations of a write have been given. */
    default void endWrite() throws RocksDBException {}
  }

  /** Reads every WAL of a database, and returns them in the order of their writes. */
  static List<WalFile> readAll(Path database, Stamp stamp) throws IOException {
    List<WalFile> wals = new ArrayList<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(database, "*" + WalFiles.SUFFIX)) {
      for (Path file : files) {
        wals.add(read(file, stamp));
      }
    }
    wals.sort(Comparator.comparingLong(WalFile::firstWrite));
    return wals;
  }

  private static WalFile read(Path path, Stamp stamp) throws IOException {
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

  /** Gives the writes of the run that come after {@code afterWrite}. */
  void replay(long afterWrite, Replay replay) throws IOException, RocksDBException {
    if (lastWrite <= afterWrite) {
      return;
    }
    try (WalReader reader = new WalReader(path, stamp)) {
      DataInputStream in = new DataInputStream(reader);
      for (long write = firstWrite; write <= lastWrite; write++) {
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
