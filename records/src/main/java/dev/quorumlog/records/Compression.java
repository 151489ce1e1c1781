package dev.quorumlog.records;

import java.util.Locale;

/** How the records of a batch are compressed. The order gives each its id in a batch. */
public enum Compression {
  NONE,
  GZIP,
  SNAPPY,
  LZ4,
  ZSTD;

  private static final Compression[] BY_ID = values();

  /**
   * Reads a value of Kafka's {@code compression.type}, in any case.
   *
   * @throws IllegalArgumentException if no compression has that name
   */
  public static Compression named(String name) {
    for (Compression compression : BY_ID) {
      if (compression.name().equalsIgnoreCase(name)) {
        return compression;
      }
    }
    throw new IllegalArgumentException(
        "unknown compression '" + name + "': use none, gzip, snappy, lz4 or zstd");
  }

  static Compression ofId(int id) {
    if (!isKnown(id)) {
      throw new CorruptBatchException("the batch names unknown compression " + id);
    }
    return BY_ID[id];
  }

  static boolean isKnown(int id) {
    return id < BY_ID.length;
  }

  int id() {
    return ordinal();
  }

  /** The name that {@code compression.type} uses. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
