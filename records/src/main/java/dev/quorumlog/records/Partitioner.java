package dev.quorumlog.records;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.protobuf.ByteString;

/** Sends a key to the partition that Kafka's Java producer would choose. */
public final class Partitioner {
  private static final int SEED = 0x9747b28c;
  private static final int MULTIPLIER = 0x5bd1e995;

  private Partitioner() {}

  public static int forKey(ByteString key, int partitions) {
    checkArgument(partitions > 0, "a topic cannot have %s partitions", partitions);
    return (murmur2(key) & Integer.MAX_VALUE) % partitions;
  }

  private static int murmur2(ByteString key) {
    int length = key.size();
    int tail = length & ~3;
    int hash = SEED ^ length;
    for (int at = 0; at < tail; at += Integer.BYTES) {
      int word = littleEndian(key, at, at + Integer.BYTES) * MULTIPLIER;
      hash = (hash * MULTIPLIER) ^ ((word ^ (word >>> 24)) * MULTIPLIER);
    }
    if (tail < length) {
      hash = (hash ^ littleEndian(key, tail, length)) * MULTIPLIER;
    }
    hash = (hash ^ (hash >>> 13)) * MULTIPLIER;
    return hash ^ (hash >>> 15);
  }

  private static int littleEndian(ByteString key, int start, int end) {
    int word = 0;
    for (int at = end - 1; at >= start; at--) {
      word = (word << Byte.SIZE) | (key.byteAt(at) & 0xff);
    }
    return word;
  }
}
