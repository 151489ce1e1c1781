package dev.quorumlog.records;

import java.util.Locale;

/** How the records of a batch are compressed. */
public enum Compression {
  NONE(0),
  GZIP(1),
  SNAPPY(2),
  LZ4(3),
  ZSTD(4);

  private static final Compression[] BY_ID = values();

  private final int id;

  Compression(int id) {
    this.id = id;
  }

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
    return id;
  }

  /** The name that {@code compression.type} uses. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
