package dev.quorumlog.store.index;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import org.rocksdb.LiveFileMetaData;

/**
 * One of RocksDB's table files.
 *
 * @param firstSegment meaningless in a table of the index, as {@code lastSegment} is
 */
public record Table(
    String name,
    Table.Kind kind,
    int level,
    long sizeBytes,
    long firstSegment,
    long lastSegment,
    boolean isBeingCompacted) {
  /** Its column family. */
  public enum Kind {
    INDEX,
    FLUSHED,
    SEALED
  }

  static Table of(LiveFileMetaData file) {
    Kind kind =
        switch (new String(file.columnFamilyName(), UTF_8)) {
          case "default" -> Kind.INDEX;
          case Database.SEALED -> Kind.SEALED;
          default -> Kind.FLUSHED;
        };
    return new Table(
        file.fileName().replace("/", ""),
        kind,
        file.level(),
        file.size(),
        kind == Kind.INDEX ? 0 : Longs.fromByteArray(file.smallestKey()),
        kind == Kind.INDEX ? 0 : Longs.fromByteArray(file.largestKey()),
        file.beingCompacted());
  }
}
